stridecheck_library(data SOURCES attention_data.cpp data.cpp limited_data.cpp row_data.cpp transformer_data.cpp PUBLIC stridecheck::reference)

# Builds and installs stridecheck without root, on any Linux. In this folder:
#   conda env create --file environment.yml && conda activate stridecheck
name: stridecheck
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - pip
  # For the build, and for your plugins
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - benchmark >=1.7
  - cli11 >=2.1
  - dlpack
  - fmt >=9
  - libboost-devel >=1.74
  - libhwy >=1.0
  - nlohmann_json >=3.11
  - pip:
      - .

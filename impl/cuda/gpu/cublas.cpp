#include "stridecheck/impl/cuda/gpu/cublas.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <map>
#include <mutex>

#include "stridecheck/core/backend.hpp"

namespace stridecheck::cuda {
namespace {

namespace fs = std::filesystem;

/// The header overloads this name, so its type cannot be taken from there.
using GemmFunction = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                        const void*, const void*, cudaDataType, int, long long, const void*,
                                        cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                        long long, int, cublasComputeType_t, cublasGemmAlgo_t);
static_assert(std::is_pointer_v<decltype(static_cast<GemmFunction>(&cublasGemmStridedBatchedEx))>);

cublasOperation_t operation(const plan::GemmMatrix& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

cudaDataType cuda_type(DType dtype) {
  switch (dtype) {
    case DType::f16: return CUDA_R_16F;
    case DType::bf16: return CUDA_R_16BF;
    case DType::f32: return CUDA_R_32F;
    default: return CUDA_R_64F;
  }
}

class Cublas {
 public:
  explicit Cublas(void* library) : library_(library) {}

  std::string name() const {
    std::array<int, 3> version{};
    for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
      require(find<decltype(&cublasGetProperty)>("cublasGetProperty")(part, &version.at(part)),
              "cublasGetProperty");
    }
    return fmt::format("cuBLAS {}.{}.{}", version[0], version[1], version[2]);
  }

  void run(const plan::GemmCall& call, int device, void* stream) {
    const bool wide = call.dtype == DType::f64;
    const std::array narrow{static_cast<float>(call.alpha), static_cast<float>(call.beta)};
    const void* alpha = wide ? static_cast<const void*>(&call.alpha) : &narrow[0];
    const void* beta = wide ? static_cast<const void*>(&call.beta) : &narrow[1];
    const auto& [a, b, c] = std::tie(call.a, call.b, call.c);
    const std::scoped_lock lock(mutex_);
    cublasHandle_t& handle = handles_[device];
    if (handle == nullptr) handle = make_handle();
    require(set_stream_(handle, static_cast<cudaStream_t>(stream)), "cublasSetStream");
    require(
        gemm_(handle, operation(a), operation(b), call.m, call.n, call.k, alpha, a.origin,
              cuda_type(call.dtype), a.leading, a.batch_stride, b.origin, cuda_type(call.dtype), b.leading,
              b.batch_stride, beta, c.origin, cuda_type(call.c_dtype), c.leading, c.batch_stride, call.batch,
              wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
        "cublasGemmStridedBatchedEx");
  }

 private:
  template <class Function>
  Function find(const char* name) const {
    void* symbol = dlsym(library_, name);
    if (symbol == nullptr) throw std::runtime_error(fmt::format("cuBLAS lacks {}", name));
    return reinterpret_cast<Function>(symbol);
  }

  void require(cublasStatus_t status, std::string_view what) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw std::runtime_error(
        fmt::format("{}: {}", what, find<decltype(&cublasGetStatusString)>("cublasGetStatusString")(status)));
  }

  /// It is tied to the current device.
  cublasHandle_t make_handle() const {
    cublasHandle_t handle = nullptr;
    require(find<decltype(&cublasCreate_v2)>("cublasCreate_v2")(&handle), "cublasCreate");
    require(find<decltype(&cublasSetMathMode)>("cublasSetMathMode")(
                handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
            "cublasSetMathMode");
    return handle;
  }

  void* library_;
  decltype(&cublasSetStream_v2) set_stream_ = find<decltype(&cublasSetStream_v2)>("cublasSetStream_v2");
  GemmFunction gemm_ = find<GemmFunction>("cublasGemmStridedBatchedEx");
  std::mutex mutex_;
  std::map<int, cublasHandle_t> handles_;
};

/// The one that we are installed in, if any, and those of the active environments.
std::vector<fs::path> package_folders() {
  std::vector<fs::path> folders;
  for (fs::path folder = program_root(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename().string().ends_with("-packages")) folders.push_back(folder);
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* prefix = std::getenv(variable);
    if (prefix == nullptr) continue;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(fs::path(prefix) / "lib", ignored)) {
      if (entry.path().filename().string().starts_with("python3")) {
        folders.push_back(entry.path() / "site-packages");
      }
    }
  }
  return folders;
}

}  // namespace

std::vector<std::string> places_of_cublas() {
  const std::string name = fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR);
  std::vector<std::string> places{name};
  if (const char* home = std::getenv("CUDA_HOME")) places.push_back(fs::path(home) / "lib64" / name);
  if (const char* prefix = std::getenv("CONDA_PREFIX")) places.push_back(fs::path(prefix) / "lib" / name);
  for (const fs::path& packages : package_folders()) {
    // From CUDA 13, all of NVIDIA's wheels share one folder.
    places.push_back(packages / "nvidia" / fmt::format("cu{}", CUBLAS_VER_MAJOR) / "lib" / name);
    places.push_back(packages / "nvidia/cublas/lib" / name);
  }
  places.push_back("/usr/local/cuda/lib64/" + name);
  return places;
}

std::optional<GemmLibrary> open_cublas(std::span<const std::string> places) {
  for (const std::string& place : places) {
    void* library = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) continue;
    const auto cublas = std::make_shared<Cublas>(library);
    return GemmLibrary{cublas->name(), std::bind_front(&Cublas::run, cublas)};
  }
  return std::nullopt;
}

}  // namespace stridecheck::cuda

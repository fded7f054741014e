# An accelerator or its driver is missing, mismatched or lost.
# A fault in a kernel, or a build for the wrong architecture, is the code's doing and is not listed.
cause: driver
verdict: infra
unless:
  # After a kernel fault every later call fails, in words that look like a broken device. Keep "triggered":
  # PyTorch ends every CUDA error with a hint "to enable device-side assertions".
  - 'illegal memory access|illegal instruction was encountered|device-side assert triggered|misaligned address'
  - 'CUDA_ERROR_(ILLEGAL_ADDRESS|ASSERT)|Memory access fault by GPU|HSA_STATUS_ERROR_MEMORY_(APERTURE_VIOLATION|FAULT)'
  - 'no kernel image is available|invalid device function'
  # A test that checks for this wording.
  - 'assert [''"].*[''"] (not )?in |Regex pattern did not match|DID NOT RAISE'
  - 'AssertionError: [''"].*[''"] (!=|not found in|does not match) |Expected (substring|pattern): '
rules:
  - id: nvidia-driver-mismatch
    summary: The NVIDIA kernel module and its libraries are of different versions
    patterns:
      - '[Dd]river/library version mismatch'
      - 'system has unsupported display driver / cuda driver combination'
      - 'CUDA_ERROR_SYSTEM_DRIVER_MISMATCH|cudaErrorSystemDriverMismatch|NVMLError_LibRmVersionMismatch'
      - 'forward compatibility was attempted on non supported HW'
      - 'CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE|cudaErrorCompatNotSupportedOnDevice'
      - 'NVRM: API mismatch'
      - 'kernel version [0-9.]+ does not match DSO version'
    rerun: true
    advice: >-
      The driver was probably upgraded without a reboot, or the image's compatibility libraries hide the host's.
      A re-run helps only on another runner, or once this one is rebooted.
    examples:
      - "Failed to initialize NVML: Driver/library version mismatch"
      - "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 803: system has unsupported display driver / cuda driver combination"
      - "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 804: forward compatibility was attempted on non supported HW"
      - "nvidia-container-cli: initialization error: nvml error: driver/library version mismatch: unknown"
    counter_examples:
      - "| NVIDIA-SMI 550.54.15    Driver Version: 550.54.15    CUDA Version: 12.4 |"
      - "AssertionError: assert 'Driver/library version mismatch' in 'all devices healthy'"

  - id: cuda-driver-too-old
    summary: The runner's GPU driver is too old for this CUDA version
    patterns:
      - '(CUDA|HIP) driver version is insufficient'
      - 'NVIDIA driver on your system is too old'
      - '(cuda|hip)ErrorInsufficientDriver|cudaErrorCallRequiresNewerDriver'
      - 'API call is not supported in the installed CUDA driver'
      - 'provided PTX was compiled with an unsupported toolchain'
      - 'CUDA_ERROR_UNSUPPORTED_PTX_VERSION|cudaErrorUnsupportedPtxVersion'
      - 'unsatisfied condition: cuda>='
      - 'ERROR: This container was built for NVIDIA Driver Release'
      - 'libcuda\.so[.0-9]*: undefined symbol: cu[A-Z]'
    rerun: false
    advice: >-
      Upgrade the runner's driver, or use wheels and images built for an older CUDA version.
      A re-run on the same kind of runner fails again.
    examples:
      - "RuntimeError: CUDA error: CUDA driver version is insufficient for CUDA runtime version"
      - "RuntimeError: The NVIDIA driver on your system is too old (found version 11060). Please update your GPU driver"
      - "CUDA failure 35: CUDA driver version is insufficient for CUDA runtime version ; GPU=0 ; hostname=gpu-07"
      - "torch.AcceleratorError: CUDA error: the provided PTX was compiled with an unsupported toolchain."
      - "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.8, please update your driver to a newer version"
    counter_examples:
      - "RuntimeError: CUDA error: no kernel image is available for execution on the device"
      - "RuntimeError: HIP error: invalid device function"
      - "RuntimeError: The detected CUDA version (11.8) mismatches the version that was used to compile PyTorch (12.4)."

  - id: gpu-hardware-fault
    summary: The GPU reported a hardware fault or dropped off the machine
    patterns:
      - 'uncorrectable (ECC|NVLink) error (encountered|detected)'
      - 'CUDA_ERROR_(ECC|NVLINK)_UNCORRECTABLE|cudaError(ECC|Nvlink)Uncorrectable|hipErrorECCNotCorrectable'
      - 'GPU has fallen off the bus'
      - 'GPU is lost|NVMLError_(GpuIsLost|ResetRequired)|GPU requires reset'
      - 'Unable to determine the device handle for (GPU|gpu)'
      - 'Invalid access of peer GPU memory over nvlink or a hardware error'
      # Xids for ECC, NVLink, bus and firmware faults. 13, 31, 43 and 45 are raised by applications.
      - 'Xid \(PCI:[0-9a-fA-F:.]+\): (48|62|64|74|79|94|95|119|120|140),'
      - 'RmInitAdapter failed'
    rerun: true
    advice: The GPU needs a reset or a repair, so take this runner out of service. A re-run on another one should pass.
    examples:
      - "RuntimeError: CUDA error: uncorrectable ECC error encountered"
      - "RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution"
      - "Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error"
      - "NVRM: Xid (PCI:0000:3b:00): 79, pid=2210, GPU has fallen off the bus."
    counter_examples:
      - "| Fan  Temp  Perf  Pwr:Usage/Cap | Bus-Id  Disp.A | Volatile Uncorr. ECC |"
      - "NVRM: Xid (PCI:0000:3b:00): 31, pid=2210, Ch 00000008, intr 00000000. MMU Fault"
      - "RuntimeError: CUDA error: an illegal memory access was encountered"
      - "RuntimeError: CUDA error: misaligned address"
      - "RuntimeError: CUDA error: unspecified launch failure"

  - id: gpu-container-runtime
    summary: The container could not be given a GPU
    patterns:
      - 'could not select device driver "[a-z]*" with capabilities'
      - 'nvidia-container-cli(\.real)?: (initialization|device|detection|mount|ldcache|container|requirement) error'
      - '[Uu]nknown (or invalid runtime name:|runtime specified) nvidia'
      - 'unresolvable CDI devices|failed to discover GPU vendor from CDI|failed to stat CDI host device'
      - 'exec: "nvidia-container-runtime(-hook)?": executable file not found'
      - 'error gathering device information while adding custom device "/dev/(kfd|dri|nvidia|accel|davinci|neuron|tenstorrent)'
      - 'Allocate failed due to .*(nvidia\.com|amd\.com|intel\.com)/'
    rerun: true
    advice: >-
      Check the runner's driver and container toolkit, and that the job asks for a runner with a GPU.
      A re-run helps only if it lands on a healthy runner.
    examples:
      - 'docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
      - "nvidia-container-cli: initialization error: nvml error: driver not loaded: unknown"
      - "docker: Error response from daemon: unknown or invalid runtime name: nvidia."
      - 'docker: Error response from daemon: error gathering device information while adding custom device "/dev/kfd": no such file or directory.'
    counter_examples:
      - "Setting up nvidia-container-toolkit (1.16.2-1) ..."

  - id: nvidia-driver-missing
    summary: The NVIDIA driver is not loaded or cannot be reached
    patterns:
      - 'NVIDIA-SMI (has failed because|couldn''t find libnvidia-ml)'
      - 'Found no NVIDIA driver on your system'
      - '[Ff]ailed to initialize NVML: '
      - 'NVMLError_(DriverNotLoaded|LibraryNotFound|Unknown)|NVMLError: (Driver Not Loaded|NVML Shared Library Not Found)'
      - 'nvmlInit(_v2)?(\(\)|_\(\))? (failed|INTERNAL ASSERT FAILED)'
      - 'lib(cuda|nvidia-ml)\.so(\.1)?: (cannot open shared object file|file too short)'
      - 'libcuda\.so cannot found'
      - 'Failed to dlopen libcuda\.so|Error: Function "cuInit" not found'
      # JAX has only the number when the driver cannot even name its errors: 34 is a stub, 303 no library.
      - 'operation cuInit\(0\) failed: Unknown CUDA error (34|303);'
      - 'CUDA driver (is a stub library|library cannot be found)|CUDA_ERROR_STUB_LIBRARY|cudaErrorStubLibrary'
      - 'modprobe: (FATAL: Module|ERROR: could not insert) ''?(nvidia|amdgpu)'
    # Printed on every machine without a GPU, by programs that then carry on with the CPU.
    unless: &cpu-fallback
      - 'Could not load dynamic library|failed call to cuInit|Failed to import from vllm|UserWarning: CUDA initialization'
      - '(INFO\b|xla_bridge\.py:[0-9]+\] ).*Unable to initialize backend'
    rerun: true
    advice: >-
      Check `nvidia-smi` on the runner, and that the job asks for a GPU runner and starts its container with
      `--gpus`. A re-run helps only if it lands on a healthy runner.
    examples:
      - "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver. Make sure that the latest NVIDIA driver is installed and running."
      - "RuntimeError: Found no NVIDIA driver on your system. Please check that you have an NVIDIA GPU and installed a driver"
      - "Failed to initialize NVML: Unknown Error"
      - "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory"
      - "pynvml.NVMLError_DriverNotLoaded: Driver Not Loaded"
      - "RuntimeError: jaxlib/cuda/versions_helpers.cc:135: operation cuInit(0) failed: Unknown CUDA error 34; cuGetErrorName failed."
      - "RuntimeError: Failed to dlopen libcuda.so.1"
      - "ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error.\nLast error:\nnvmlInit_v2() failed: Driver Not Loaded"
    counter_examples:
      - "AssertionError: Torch not compiled with CUDA enabled"
      - "ImportError: libcudart.so.12: cannot open shared object file: No such file or directory"
      - "INFO:jax._src.xla_bridge:Unable to initialize backend 'cuda': operation cuInit(0) failed: Unknown CUDA error 303; cuGetErrorName failed."
      - "RuntimeError: Unable to initialize backend 'cuda': Backend 'cuda' is not in the list of known backends: ['cpu', 'tpu']."
      - "Could not load dynamic library 'libcuda.so.1'; dlerror: libcuda.so.1: cannot open shared object file: No such file or directory"

  - id: cuda-device-unavailable
    summary: CUDA found no usable GPU
    patterns:
      - 'no CUDA-capable device is detected'
      - 'No CUDA GPUs are available|FAILED_PRECONDITION: No visible GPU devices'
      - 'CUDA-capable device(s are|\(s\) is/are) busy or unavailable'
      - 'CUDA_ERROR_(NO_DEVICE|DEVICE_UNAVAILABLE|SYSTEM_NOT_READY|DEVICE_NOT_LICENSED|MPS_CONNECTION_FAILED)'
      - 'cudaError(NoDevice|DevicesUnavailable|SystemNotReady)\b'
      - 'CUDA driver initialization failed'
      - 'CUDA unknown error - this may be due to an incorrectly set up environment'
      - 'Unexpected error from (cuda|hip)GetDeviceCount\(\)'
      - '(CUDA error:|Error 802:|error \(802\) :|[Cc]uda failure( 802)?:?) ''?system not yet initialized'
      - 'Error 304: OS call failed or operation not supported on this OS'
      - 'CudaSupportError: Error at driver init'
      - 'CUDA initialization failure with error'
      - 'ggml_cuda_init: failed to initialize (CUDA|ROCm): (unknown error|system|initialization)'
      - 'Unable to initialize backend ''(cuda|rocm)'': (FAILED_PRECONDITION|INTERNAL: no supported devices)'
      - 'ProcessGroupNCCL is only supported with GPUs, no GPUs found'
      - 'operation cuInit\(0\) failed: (Unknown CUDA error (46|100|802|999);|CUDA_ERROR_UNKNOWN)'
      - 'nvmlDeviceGetHandleBy[A-Za-z_0-9]+\([0-9]*\) failed: (Not Found|Unknown Error)'
    unless: *cpu-fallback
    rerun: true
    advice: >-
      The GPU is missing, hidden by `CUDA_VISIBLE_DEVICES` or held by another process.
      A re-run can help, above all on another runner.
    examples:
      - "RuntimeError: No CUDA GPUs are available"
      - "cupy_backends.cuda.api.runtime.CUDARuntimeError: cudaErrorNoDevice: no CUDA-capable device is detected"
      - "RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable\nCompile with `TORCH_USE_CUDA_DSA` to enable device-side assertions."
      - "torch.cuda.DeferredCudaCallError: CUDA driver initialization failed, you might not have a CUDA gpu."
      - "RuntimeError: Unable to initialize backend 'cuda': FAILED_PRECONDITION: No visible GPU devices."
      - "[TRT] [E] CUDA initialization failure with error: 100. Please check your CUDA installation"
      - "RuntimeError: jaxlib/cuda/versions_helpers.cc:135: operation cuInit(0) failed: CUDA_ERROR_NO_DEVICE"
      - "ncclInternalError: Internal check failed.\nLast error:\nnvmlDeviceGetHandleByIndex(5) failed: Unknown Error"
    counter_examples:
      - "RuntimeError: Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu!"
      - "RuntimeError: Cannot re-initialize CUDA in forked subprocess. To use CUDA with multiprocessing, you must use the 'spawn' start method"
      - "RuntimeError: CUDA error: invalid device ordinal"
      - "E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected"

  - id: rocm-device-unavailable
    summary: ROCm found no usable GPU, or lost it
    patterns:
      - 'No (HIP|ROCm) GPUs are available'
      - 'no ROCm-capable device is detected'
      - 'hipErrorNoDevice|HIP_ERROR_NoDevice'
      - 'ROCk module is NOT (loaded|live)'
      - 'Unable to open /dev/kfd'
      - 'hsa api call failure at|hsa_init (failed|Failed)'
      - 'Driver not initialized \(amdgpu not found in modules\)|AMDSMI_STATUS_DRIVER_NOT_LOADED'
      - 'amdgpu: (GPU reset begin|GPU Recovery Failed|Fatal error during GPU init)'
      - 'Failed to detect any GPUs on the runner'
    rerun: true
    advice: >-
      Check `rocminfo` on the runner, and that the job may open `/dev/kfd` and `/dev/dri`.
      A re-run helps on another runner, or once the GPU is reset.
    examples:
      - "RuntimeError: No HIP GPUs are available"
      - "RuntimeError: HIP error: no ROCm-capable device is detected"
      - "Unable to open /dev/kfd read-write: Cannot allocate memory"
      - "ROCk module is NOT loaded, possibly no GPU devices"
    counter_examples:
      - "ROCk module is loaded"
      - "Memory access fault by GPU node-2 (Agent handle: 0x55d0c8) on address 0x7f31a000. Reason: Page not present or supervisor privilege."

  - id: xpu-device-unavailable
    summary: Level Zero found no usable Intel GPU, or lost it
    patterns:
      - '(ZE_RESULT|UR_RESULT|PI)_ERROR_(DEVICE_(LOST|NOT_FOUND|NOT_AVAILABLE|REQUIRES_RESET)|UNINITIALIZED)'
      - 'No XPU devices are available'
      - 'Error: XPU device count is zero'
      - 'No device of requested type .*available'
      - 'zeInit (failed|returned: 0x7)|Level Zero Initialization Error'
      - 'libze_(loader|intel_gpu)\.so[.0-9]*: cannot open shared object file'
    rerun: true
    advice: >-
      Check `xpu-smi discovery` and `sycl-ls` on the runner, and that the job may open `/dev/dri`.
      A re-run helps on another runner, or once the GPU is reset.
    examples:
      - "RuntimeError: level_zero backend failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)"
      - "RuntimeError: Native API failed. Native API returns: -1 (PI_ERROR_DEVICE_NOT_FOUND) -1 (PI_ERROR_DEVICE_NOT_FOUND)"
      - "L0 error: ZE_RESULT_ERROR_UNINITIALIZED"
      - "RuntimeError: No XPU devices are available."
    counter_examples:
      - "AssertionError: Torch not compiled with XPU enabled"
      - "RuntimeError: UR backend failed. UR backend returns:45 (UR_RESULT_ERROR_INVALID_ARGUMENT)"
      - "NotImplementedError: The operator 'aten::_cdist_backward' is not currently implemented for the XPU device."

  - id: metal-device-unavailable
    summary: The runner has no usable Metal device
    patterns:
      - 'MTLCreateSystemDefaultDevice(\(\))? (returned (nil|null|NULL)|failed)'
      - '(Failed to|failed to|Could not|Unable to) (create|get|load|find) (the |a )?(default )?(Metal|MTL) ?[Dd]evice'
      - '([Ee]rror.*|load_device\] )No Metal device (available|found)|metal::Device\] Failed to load device'
      - 'kIOGPUCommandBufferCallbackErrorInnocentVictim'
      - 'The MPS backend is supported on [Mm]acOS [0-9.]+\+'
      - 'ggml_metal_[a-z_]*init: (picking default device: \(null\)|error: failed to create command queue)'
      # A virtual Mac refuses the smallest allocation while next to nothing is in use.
      - 'MPS allocated: (0 bytes|[0-9.]+ Ki?B|[0-9]{1,2}\.[0-9]+ Mi?B), other allocations: [0-9.]+ (bytes|Ki?B), max allowed: [0-9.]+ Gi?B\)\.( Tried to allocate [0-9.]+ (bytes|[KM]i?B)|$)'
    rerun: false
    advice: >-
      Virtual macOS runners offer little or no Metal. Use a runner with a real GPU and a recent macOS, or skip
      the test there; a re-run on the same kind fails again.
    examples:
      - "RuntimeError: [metal::load_device] No Metal device available."
      - "error: Failed to create Metal device"
      - "ggml_metal_init: error: failed to create command queue"
      - "RuntimeError: MPS backend out of memory (MPS allocated: 0 bytes, other allocations: 0 bytes, max allowed: 7.93 GB). Tried to allocate 256 bytes on private pool."
      - "RuntimeError: The MPS backend is supported on MacOS 13.0+.Current OS version can be queried using `sw_vers`"
    counter_examples:
      - "Test skipped - No Metal device available"
      - "ggml_metal_init: picking default device: Apple M4"
      - "ggml_metal_init: error: failed to create library"
      - "TypeError: Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64."

  - id: accelerator-unavailable
    summary: The accelerator is missing, busy or not answering
    patterns:
      - 'TPU initialization failed|Failed to get global TPU topology'
      - 'TPU is already in use by'
      - 'open\(/dev/(accel|vfio/)[0-9]+\): (Device or resource busy|Operation not permitted)'
      - 'No jellyfish device found'
      - 'synStatus[= ][0-9]+.*Device acquire failed'
      - 'NeuronCore\(s\) not available|Cannot find Neuron devices'
      - 'Timeout waiting for Ethernet core|Timed out while waiting for active ethernet core'
      - 'No (Tenstorrent devices|chips) (were )?detected|Read 0xffffffff (from|over) (ARC|PCIe)'
      - 'dcmi (module initialize|model initialized) failed|get platform info failed, drvErr=87'
      - 'VK_ERROR_INCOMPATIBLE_DRIVER|vk::createInstance: ErrorIncompatibleDriver'
      - 'clGetPlatformIDs.*PLATFORM_NOT_FOUND_KHR'
    rerun: true
    advice: >-
      Another process may hold the device, or it needs a reset. A re-run can help, above all on another runner.
    examples:
      - "RuntimeError: Unable to initialize backend 'tpu': ABORTED: The TPU is already in use by process with pid 4410."
      - "RuntimeError: TPU initialization failed: open(/dev/vfio/1): Device or resource busy"
      - "RuntimeError: synStatus=8 [Device not found] Device acquire failed."
      - "vkCreateInstance failed with VK_ERROR_INCOMPATIBLE_DRIVER"
    counter_examples:
      - "Unable to initialize backend 'tpu': INTERNAL: Failed to open libtpu.so: libtpu.so: cannot open shared object file"

  - id: gpu-not-visible
    summary: The job needs a GPU and saw none
    patterns:
      - '(Error|ERROR|error|Exception): (CUDA|ROCm|XPU|GPU) (is )?(not available|unavailable)'
      - '(Error|ERROR|error|Exception): [Nn]o (CUDA |NVIDIA |AMD )?(GPUs?|CUDA devices?|GPU devices?) (is |are |was |were )?(found|available|detected)'
      - 'RuntimeError: Failed to infer device type'
      - 'RuntimeError: 0 active drivers'
      - 'RuntimeError: Cannot access accelerator device when none is available'
      - 'nvidia-smi: (command )?not found'
      - 'No devices were found'
      - 'No supported gpu backend found|no platforms that are instances of gpu are present'
    weak: true
    rerun: true
    advice: >-
      Check that the job asks for a GPU runner and installs a GPU build of its framework. If both hold, the
      runner's driver is at fault, and a re-run on another runner can help.
    examples:
      - "AssertionError: CUDA is not available"
      - "RuntimeError: No GPU found. A GPU is needed for quantization."
      - "RuntimeError: 0 active drivers ([]). There should only be one."
      - "/opt/ci/check.sh: line 3: nvidia-smi: command not found"
    counter_examples:
      - "SKIPPED [4] tests/test_kernels.py:12: CUDA is not available"
      - "Triton is installed but 0 active driver(s) found (expected 1). Disabling Triton to prevent runtime errors."

  - id: gpu-runtime-failure
    summary: The GPU runtime failed to start or stopped answering
    patterns:
      - '(CUDA (driver )?error|Triton Error \[CUDA\]|CUDA failure 999|runtime error \(999\) ): unknown error|CUDA_ERROR_UNKNOWN|cudaErrorUnknown'
      - '(CUDA|HIP) (driver )?error: initialization error|cudaErrorInitializationError|CUDA_ERROR_NOT_INITIALIZED'
      - '(cu|cuda)(DeviceGetCount|GetDeviceCount)\(.*failed: initialization error'
      - 'CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate|CUBLAS failure 1: CUBLAS_STATUS_NOT_INITIALIZED'
      - '(cuDNN error|cudnn handle|CUDNN failure [0-9]+): CUDNN_STATUS_NOT_INITIALIZED'
      - 'HW Exception by GPU node.*GPU Hang'
      - 'HSA_STATUS_ERROR_(OUT_OF_RESOURCES|NOT_INITIALIZED)'
      - '(UR_RESULT|ZE_RESULT|PI)_ERROR_UNKNOWN'
      - 'VK_ERROR_DEVICE_LOST|vk::[A-Za-z:]+: ErrorDeviceLost|DXGI_ERROR_DEVICE_REMOVED'
      - 'kIOGPUCommandBufferCallbackError(Hang|SubmissionsIgnored)'
    unless:
      # CUDA cannot start in a forked child.
      - 'in DataLoader worker process|forked subprocess|failed call to cuInit'
    weak: true
    rerun: true
    advice: >-
      A re-run on another runner can help. If it fails there too, suspect the code: a faulty kernel or a full GPU
      gives the same error.
    examples:
      - "RuntimeError: CUDA error: unknown error"
      - "RuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`"
      - "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_INITIALIZED"
      - "HW Exception by GPU node-3 (Agent handle: 0x5581a0) reason :GPU Hang"
    counter_examples:
      - "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm(handle, opa, opb, m, n, k)`"
      - "RuntimeError: Caught RuntimeError in DataLoader worker process 0.\nRuntimeError: CUDA error: initialization error"
      - "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED. This error may appear if you passed in a non-contiguous input."
      - "RuntimeError: CUDA error: device-side assert triggered\nRuntimeError: cuDNN error: CUDNN_STATUS_NOT_INITIALIZED"
      - "Memory access fault by GPU node-1 (Agent handle: 0x58935a90) on address 0x7fbe6a804000.\nHW Exception by GPU node-1 (Agent handle: 0x5b522e50) reason :GPU Hang"

  - id: nccl-communication-failure
    summary: The GPUs could not talk to each other
    patterns:
      - 'nccl(SystemError|UnhandledCudaError|RemoteError): '
      - 'NCCL error.*(unhandled (system|cuda) error|remote process exited)'
      - 'Failed to bind NVLink SHARP'
    unless:
      - 'ncclInvalid(Usage|Argument)|Duplicate GPU detected|Detected mismatch between collectives'
      # NCCL's `Last error:` decides. These come of a wrong call, or of a rank that died.
      - 'Cuda failure ([0-9]+ )?''(invalid |unspecified launch|operation (not permitted|failed due to)|peer access is)'
      - 'Connection closed by remote peer|Socket recv failed while polling|Message truncated'
    weak: true
    rerun: true
    advice: >-
      Look first for a rank that failed earlier. A re-run can help; if it fails the same way, the ranks probably
      call different collectives, which is a bug in the code.
    examples:
      - "ncclSystemError: System call (e.g. socket, malloc) or external library call failed or device error."
      - "RuntimeError: NCCL error: unhandled cuda error (run with NCCL_DEBUG=INFO for details)"
    counter_examples:
      - "ncclInvalidUsage: This usually reflects invalid usage of NCCL library."
      - "ncclUnhandledCudaError: Call to CUDA function failed.\nLast error:\nCuda failure 101 'invalid device ordinal'"
      - "ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.\nLast error:\nsocketProgress: Connection closed by remote peer node1<57557>"
      - "ncclUnhandledCudaError: Call to CUDA function failed.\nCuda failure 'an illegal memory access was encountered'"

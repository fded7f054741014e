# A kernel or a native library misbehaved. These name the GPU, but are bugs and not driver faults.
cause: crash
verdict: real
rules:
  - id: gpu-kernel-fault
    summary: A GPU kernel faulted
    patterns:
      - 'device-side assert triggered|an illegal memory access was encountered'
      - '(CUDA|HIP) error: (misaligned address|an illegal instruction|illegal memory access)'
      - 'CUDA_ERROR_(ILLEGAL_ADDRESS|ASSERT|MISALIGNED_ADDRESS)|cudaError(IllegalAddress|Assert)'
      - 'block: \[[0-9, ]+\], thread: \[[0-9, ]+\] Assertion |Device-side assertion .* failed'
      - 'Memory access fault by GPU node|HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION'
    # The device is unusable for the rest of the process.
    breaks: '(?i)cuda|cublas|cudnn|cufft|nccl|\bhip'
    advice: >-
      Look at the first test that hit it; later GPU errors in the same process follow from it.
      Set `CUDA_LAUNCH_BLOCKING=1` to get the right stack. A re-run will not help.
    examples:
      - "RuntimeError: CUDA error: device-side assert triggered"
      - "Indexing.cu:1515: indexSelectSmallIndex: block: [0,0,0], thread: [32,0,0] Assertion `srcIndex < srcSelectDimSize` failed."
      - "torch.AcceleratorError: CUDA error: an illegal memory access was encountered"
    counter_examples:
      - "RuntimeError: Expected all tensors to be on the same device, but found cuda:0 and cpu"

# Device, host or shared memory ran out, or a process was killed for using too much.
cause: oom
verdict: infra
unless:
  # No machine has 10 TiB to give: the size was miscalculated.
  - '[Aa]llocat(e|ing|ion of) (more than 1 ?EB|[0-9]{2,}(\.[0-9]*)? ?TiB|[0-9.]+ ?[PEZ]iB|[0-9]{5,}(\.[0-9]+)? ?GiB|[0-9]{14,}|[0-9]{2,3}(,[0-9]{3}){4})'
  - 'buffer of size [0-9]{14,}|Invalid buffer size: [0-9]{5,}(\.[0-9]+)? Gi?B'
  # Nor has any GPU 1,000 GiB.
  - '(CUDA|HIP|XPU|MPS backend) out of memory.*Tried to allocate ([0-9]{4,}(\.[0-9]+)? Gi?B|[0-9.]+ Ti?B)'
  - '(Out of memory allocating|RESOURCE_EXHAUSTED: .*allocate) [0-9](,?[0-9]{3}){4}'
  # After a kernel fault, allocations fail too.
  - 'illegal memory access|device-side assert triggered'
  # A test that checks for this wording.
  - 'assert [''"].*[''"] (not )?in |Regex pattern did not match|DID NOT RAISE'
  - 'AssertionError: [''"].*[''"] (!=|not found in|does not match) |Expected (substring|pattern): '
rules:
  - id: cuda-out-of-memory
    summary: The GPU ran out of memory
    patterns:
      - '(CUDA|HIP|XPU|NPU|MPS backend|MUSA|MLU) out of memory($|[.,:;!]| \(| [a-z])'
      - 'torch\.(cuda\.)?OutOfMemoryError: | - torch\.(cuda\.)?OutOfMemoryError|OutOfMemoryError: Allocation on device'
      - '(CUDA|Cuda|cuda|HIP|ROCm) (runtime |driver )?([Ee]rror|failure)( ?\(?[0-9]+\)?)? ?:? ''?out of memory'
      - 'CUDA failed with error out of memory|GPUassert: out of memory'
      - 'Triton Error \[(CUDA|HIP)\]: .*out of memory'
      - 'CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|hipError(OutOfMemory|MemoryAllocation)'
      - '(cuda|hip)Malloc[A-Za-z]* failed: out of memory'
      - '(CUBLAS|CUDNN|CUSOLVER|CUSPARSE|HIPBLAS)_STATUS_ALLOC_FAILED|CUFFT_ALLOC_FAILED'
      - 'CUDNN_STATUS_INTERNAL_ERROR_(DEVICE|HOST)_ALLOCATION_FAILED'
      - 'Failed to CUDA (calloc|malloc|host alloc)'
      - 'Out of memory allocating [0-9,]+ bytes'
      - 'RESOURCE_EXHAUSTED: .*([Oo]ut of memory|[Ff]ailed to allocate|Error allocating device buffer|Attempting to (allocate|reserve))'
      - 'Ran out of memory in memory space hbm'
      - 'OOM when allocating tensor|Dst tensor is not initialized'
      - 'ResourceExhaustedError: .*(failed to allocate memory|Out of memory)'
      - 'Failed to allocate memory for requested buffer of size'
      - 'Available memory of [0-9]+ is smaller than requested bytes'
      - 'Cuda Runtime \(out of memory\)|Error Code 2: OutOfMemory|Cuda Error in [A-Za-z]+: 2 \(out of memory'
      - 'Out of memory error on GPU [0-9]'
      - 'std::bad_alloc: (out_of_memory|CUDA error)'
      - '(UR_RESULT|ZE_RESULT|PI|VK)_ERROR_OUT_OF_(DEVICE|HOST)_MEMORY|ErrorOutOfDeviceMemory|CL_MEM_OBJECT_ALLOCATION_FAILURE'
      - 'kIOGPUCommandBufferCallbackErrorOutOfMemory|\[metal::malloc\] (Attempting|Unable) to allocate'
      - 'Out of Memory: Not enough space to allocate [0-9]+ B DRAM'
      - 'PT_DEVMEM Allocation failed for size'
      - '(cu|cuda|hip)[A-Z][A-Za-z_0-9]+(\(.*\))? failed: out of memory|on GPU:[0-9]+ failed\. Status: out of memory'
      - 'failed to create cublas handle: the resource allocation failed'
    unless:
      # A virtual Mac without a usable GPU, which driver.yaml has.
      - 'MPS allocated: (0 bytes|[0-9.]+ Ki?B|[0-9]{1,2}\.[0-9]+ Mi?B), other allocations: [0-9.]+ (bytes|Ki?B), max allowed: [0-9.]+ Gi?B\)\.( Tried to allocate [0-9.]+ (bytes|[KM]i?B)|$)'
    rerun: true
    advice: >-
      Use a smaller batch or model, or a larger GPU. A re-run helps only if another process was holding the memory.
    examples:
      - "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 896.00 MiB"
      - "RuntimeError: CUDA error: out of memory\nCompile with `TORCH_USE_CUDA_DSA` to enable device-side assertions."
      - "RuntimeError: MPS backend out of memory (MPS allocated: 7.10 GB, other allocations: 612.00 MB, max allowed: 7.93 GB)."
      - "RuntimeError: MPS backend out of memory (MPS allocated: 0 bytes, other allocations: 0 bytes, max allowed: 7.93 GB). Tried to allocate 9.00 GB on private pool."
      - "InternalError: cudaSetDevice() on GPU:0 failed. Status: out of memory"
      - "pycuda._driver.MemoryError: cuMemAlloc failed: out of memory"
      - "unable to create StreamExecutor for CUDA:0: CUDA_ERROR_OUT_OF_MEMORY: out of memory\nRuntimeError: Unable to initialize backend 'cuda': INTERNAL: no supported devices found for platform CUDA"
      - "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"
      - "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 3,200,000,000 bytes (allocated so far: 12,800,000,000 bytes)."
      - "jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 4294967296 bytes."
      - "OOM when allocating tensor with shape[64,512,56,56] and type float on /job:localhost/replica:0/task:0/device:GPU:0"
      - "BFCArena::AllocateRawInternal Failed to allocate memory for requested buffer of size 805306368"
      - "ggml_backend_cuda_buffer_type_alloc_buffer: allocating 7338.64 MiB on device 0: cudaMalloc failed: out of memory"
      - "RuntimeError: level_zero backend failed with error: 39 (UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)"
      - "ncclUnhandledCudaError: Call to CUDA function failed.\nCuda failure 2 'out of memory'"
    counter_examples:
      - "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 262144.00 GiB"
      - "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate more than 1EB memory."
      - "writing output... [ 41%] generated/torch.cuda.OutOfMemoryError"
      - "tests/test_retry.py::test_backoff[CUDA out of memory] PASSED"
      - "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 800,000,000,000,000 bytes"
      - "AssertionError: assert 'CUDA out of memory' in 'shape mismatch'"
      - "triton.runtime.errors.OutOfResources: out of resource: shared memory, Required: 131072, Hardware limit: 101376."

  - id: model-does-not-fit
    summary: The GPU has too little free memory for the model and its cache
    patterns:
      - 'No available memory for the cache blocks'
      - 'on startup is less than desired GPU memory utilization'
      - 'is larger than the available KV cache memory'
      - 'is larger than the maximum number of tokens that can be stored in KV cache'
      - 'Not enough memory\. Please try to increase --mem-fraction-static'
      - 'Loaded weights leave no GPU memory for the KV cache'
      - 'Error: The memory capacity is unbalanced'
      - '(Prefill|Decode) out of memory\. Try to lower your batch size'
      - 'Not enough memory to handle [0-9]+ (prefill|total) tokens'
      - 'Make sure you have enough GPU RAM to fit the quantized model'
      - 'model requires more system memory'
    rerun: true
    advice: >-
      Look for a process that an earlier job or test left on the GPU; if there is one, a re-run can help.
      Otherwise shorten the context, change the memory fraction or use a larger GPU.
    examples:
      - "ValueError: No available memory for the cache blocks. Try increasing `gpu_memory_utilization` when initializing the engine."
      - "ValueError: Free memory on device cuda:0 (3.1/22.05 GiB) on startup is less than desired GPU memory utilization (0.9, 19.84 GiB)."
      - "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static."
    counter_examples:
      - "ValueError: User-specified max_model_len (65536) is greater than the derived max_model_len (8192)."
      - "RuntimeError: Engine core initialization failed. See root cause above."

  - id: shared-memory-exhausted
    summary: Shared memory (/dev/shm) ran out
    patterns:
      - 'insufficient shared memory \(shm\)'
      - 'workers are out of shared memory'
      - 'DataLoader worker \(pid [0-9]+\) is killed by signal: Bus error'
      - 'unable to (write to|resize) file </torch_'
      - 'unable to allocate shared memory ?\(shm\)'
      - 'Error while creating shared memory segment /dev/shm/nccl|failed to extend /dev/shm/nccl'
      - 'could not resize shared memory segment.*No space left on device'
      - 'No space left on device: ''/(dev/shm|psm_)'
    rerun: false
    advice: >-
      Docker gives a container 64 MB of shared memory. Start it with `--shm-size` or `--ipc=host`, or use fewer
      workers; a plain re-run is unlikely to help.
    examples:
      - "ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm)."
      - "RuntimeError: DataLoader worker (pid 812) is killed by signal: Bus error. It is possible that dataloader's workers are out of shared memory."
      - "RuntimeError: unable to write to file </torch_812_3350921_0>: No space left on device (28)"
    counter_examples:
      - "RuntimeError: DataLoader worker (pid 812) is killed by signal: Segmentation fault."
      - "Fatal Python error: Bus error"

  - id: oom-killed
    summary: A process was killed for using too much memory
    patterns:
      - '[Oo]ut of memory: Kill(ed)? process'
      - 'invoked oom-killer|oom-kill:constraint='
      - '([Rr]eason"?[:=] *"?|[Ss]tatus:? |was |with |[0-9]/[0-9] +|\()OOMKilled|"?OOMKilled"?[:=] ?true'
      - 'Detected [0-9]+ oom[-_]kill event'
      - 'Exceeded (job|step) memory limit|srun: error: .*: Out Of Memory'
      - 'The node was low on resource: memory'
      - 'killed due to (the node running low on memory|memory pressure)'
      - 'ray\.exceptions\.(OutOfMemoryError|ObjectStoreFullError): |RayOutOfMemoryError: '
      - 'Killed signal terminated program|internal compiler error: Killed'
      - 'unable to execute command: Killed|ld terminated with signal 9'
      - 'nvcc error +: ''[a-z+]+'' died due to signal 9'
      - 'DataLoader worker \(pid [0-9]+\) is killed by signal: Killed'
    rerun: true
    advice: >-
      Run fewer compile jobs or workers at once, or use a runner with more memory.
      A re-run helps only if the job is near the limit or shares its machine.
    examples:
      - "Memory cgroup out of memory: Killed process 5120 (python) total-vm:31200412kB"
      - "c++: fatal error: Killed signal terminated program cc1plus"
      - "slurmstepd: error: Detected 1 oom_kill event in StepId=7741.0. Some of the step tasks have been OOM Killed."
      - "Reason: OOMKilled"
      - "ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory."
      - "RuntimeError: DataLoader worker (pid 977) is killed by signal: Killed."
    counter_examples:
      - '"OOMKilled": false,'
      - "c++: internal compiler error: Segmentation fault signal terminated program cc1plus"

  - id: runtime-heap-exhausted
    summary: The JVM or Node.js reached its heap limit
    patterns:
      - 'java\.lang\.OutOfMemoryError: (Java heap space|GC overhead|Metaspace|PermGen|Compressed class|Direct buffer|Cannot reserve|unable to create)'
      - '\[ERROR\] (Java heap space|GC overhead limit exceeded|Metaspace|PermGen space) -> \[Help'
      - 'JVM garbage collector is thrashing'
      - 'JavaScript heap out of memory|Allocation failed - process out of memory|ERR_WORKER_OUT_OF_MEMORY'
      - 'Fatal (process|JavaScript|javascript) (out of memory|OOM)'
    rerun: false
    advice: >-
      Raise the limit (`-Xmx`, `--max-old-space-size`) or find what grew. A plain re-run seldom helps.
    examples:
      - "java.lang.OutOfMemoryError: Java heap space"
      - "[ERROR] Java heap space -> [Help 1]"
      - "FATAL ERROR: JS Allocation failed - process out of memory"
      - "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory"
    counter_examples:
      - "java.lang.OutOfMemoryError: Requested array size exceeds VM limit"
      - "JAVA_OPTS: -Xmx2g -XX:+HeapDumpOnOutOfMemoryError"

  - id: host-out-of-memory
    summary: The machine ran out of memory
    patterns:
      - '(^|[:0-9E-] +|\] )MemoryError($|: )'
      - 'Unable to allocate [0-9.]+ [KMGT]iB for an array'
      - 'DefaultCPUAllocator: (can''t allocate memory|not enough memory)'
      - '(: |\] |\(|"|'')[Cc]annot allocate memory'
      - '(instance of ''|what\(\): +|Error: |initialization: |Message: |exception of type |description "|message: |error: )std::bad_alloc'
      - 'Error.*: bad allocation'
      - 'ArrowMemoryError: '
      - 'memory allocation of [0-9]+ bytes failed'
      - 'fatal error: (runtime: )?out of memory'
      - '(cc1(plus)?|LLVM ERROR|fatal): [Oo]ut of memory|virtual memory exhausted|: memory exhausted'
      - 'error (C1060: compiler is out of heap space|C1002: |LNK1102: out of memory)'
      - 'The paging file is too small for this operation'
      - 'Not enough memory resources are available to'
      - 'insufficient memory for the Java Runtime Environment'
      - 'System\.OutOfMemoryException(: |'' was thrown)|Out of Memory Error: (failed to|could not) allocate'
      - 'spawn(Sync)? ENOMEM|ENOMEM: not enough memory'
      - 'ggml_[a-z_]+: (insufficient memory|failed to allocate buffer of size)'
    unless:
      - 'cannot allocate memory in static TLS block|/dev/kfd'
    rerun: true
    advice: >-
      Run fewer workers at once, load less data, or use a runner with more memory.
      A re-run helps only if the job is near the limit or shares its machine.
    examples:
      - "MemoryError"
      - "numpy._core._exceptions._ArrayMemoryError: Unable to allocate 11.9 GiB for an array with shape (40000, 40000) and data type float64"
      - "RuntimeError: [enforce fail at alloc_cpu.cpp:117] err == 0. DefaultCPUAllocator: can't allocate memory: you tried to allocate 17179869184 bytes."
      - "OSError: [Errno 12] Cannot allocate memory"
      - "what():  std::bad_alloc"
      - "memory allocation of 2147483648 bytes failed"
      - "OSError: [WinError 1455] The paging file is too small for this operation to complete."
    counter_examples:
      - "numpy._core._exceptions._ArrayMemoryError: Unable to allocate 728. TiB for an array with shape (10000000, 10000000) and data type float64"
      - "MemoryError: Unable to allocate 6.94 EiB for an array with shape (1000000000000000000,) and data type int64"
      - "memory allocation of 18446744073709551615 bytes failed"
      - "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 8,000,000,000,000 bytes (allocated so far: 0 bytes)."
      - "RuntimeError: MPS backend out of memory (MPS allocated: 1.00 GB). Tried to allocate 3725.29 GB on private pool."
      - "except MemoryError: pass"
      - "ImportError: libgomp.so.1: cannot allocate memory in static TLS block"
      - "pool.cc:31:11: error: 'bad_alloc' is not a member of 'std'"

  - id: device-out-of-resources
    summary: The GPU ran out of resources, most likely memory
    patterns:
      - '(UR_RESULT|PI)_ERROR_OUT_OF_RESOURCES'
      - 'HSA_STATUS_ERROR_OUT_OF_RESOURCES.*Available Free mem'
      - 'RuntimeError: Invalid buffer size: [0-9.]+ Gi?B'
      - 'NVML_SUCCESS == r INTERNAL ASSERT FAILED.*CUDACachingAllocator'
    weak: true
    rerun: true
    advice: >-
      Use a smaller batch or model, or fewer processes on the GPU. A re-run helps only if another process was using it.
    examples:
      - "RuntimeError: UR backend failed. UR backend returns:40 (UR_RESULT_ERROR_OUT_OF_RESOURCES)"
      - "RuntimeError: Invalid buffer size: 18.75 GB"
    counter_examples:
      - "RuntimeError: CUDA error: too many resources requested for launch"

  - id: killed-by-sigkill
    summary: A process was killed with SIGKILL, which most often means that memory ran out
    patterns:
      - '[0-9] Killed(: 9)?  |line [0-9]+: +[0-9]+ Killed|^Killed$|\] Killed$'
      - '([Ee]xit (code|status):?|exited with( code| status)?|exit value|\] Error) 137\b'
      - 'died with <Signals\.SIGKILL: 9>|Signal 9 \(SIGKILL\) received|terminated with signal SIGKILL'
      - '\(signal: 9, SIGKILL: kill\)'
      - '(failed with exit code|exits with return code =) -9\b|exitcode +: -9 \(pid|exit codes of the workers are \{SIGKILL'
    unless:
      - '[Tt]imed out|[Tt]imeout (exceeded|expired|reached)|TimeoutExpired|timeout +(-|[0-9])|operation was canceled'
    weak: true
    rerun: true
    advice: >-
      Look for the OOM killer in the runner's kernel log, then run fewer workers or use a larger runner.
      A re-run helps only if the job is near the limit or shares its machine.
    examples:
      - "/opt/ci/test.sh: line 14:  2291 Killed                  python train.py"
      - "Killed"
      - "Process completed with exit code 137."
      - "subprocess.CalledProcessError: Command '['python', 'export.py']' died with <Signals.SIGKILL: 9>."
    counter_examples:
      - "Killed 14 of 20 mutants"
      - "Process completed with exit code 139."
      - "/opt/ci/test.sh: line 9:  2291 Killed                  timeout -s KILL 600 pytest"

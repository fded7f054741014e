# The runner's disk, or a storage quota, is full.
cause: disk
verdict: infra
unless:
  # ENOSPC also reports full shared memory (oom) and exhausted file watchers (runner).
  - '</torch_|/dev/shm|''/psm_|shared memory segment|file watchers|inotify'
  # A test that checks for this wording.
  - 'assert [''"].*[''"] (not )?in |Regex pattern did not match|DID NOT RAISE'
  - 'AssertionError: [''"].*[''"] (!=|not found in|does not match) |Expected (substring|pattern): '
rules:
  - id: disk-full
    summary: The disk is full
    patterns:
      - '[Nn]o space left on device'
      - 'There is not enough space on the disk'
      - 'You are running out of disk space'
      - 'You don''t have enough free space in /'
      - '(Error|ERROR|error|fatal): (Not enough|not enough|Insufficient|insufficient) (free )?disk space'
      - 'needs [0-9]+[KMG]B (more space )?on the [^ ]+ filesystem'
      - 'database or disk is full'
      - 'write error\. Out of diskspace|write error \(disk full\?\)'
      - 'LNK1180: insufficient disk space'
      - 'The node was low on resource: ephemeral-storage|ephemeral local storage usage exceeds|node had condition: \[DiskPressure\]'
      - 't be saved because there isn[^ ]+ enough space'
    rerun: true
    advice: >-
      Free space before the heavy step (old images, caches, unused toolchains) or use a larger disk.
      A re-run helps only on a runner with more room.
    examples:
      - "OSError: [Errno 28] No space left on device: '/data/checkpoints/step-400'"
      - "failed to register layer: write /usr/lib/libtorch_cuda.so: no space left on device"
      - "System.IO.IOException: There is not enough space on the disk."
      - "OSError: Not enough disk space. Needed: 41.20 GiB (download: 12.10 GiB, generated: 29.10 GiB)"
      - "The node was low on resource: ephemeral-storage."
    counter_examples:
      - "PermissionError: [Errno 13] Permission denied: '/data/checkpoints'"
      - "AssertionError: assert 'No space left on device' in ''"
      - "Run free-disk-space"

  - id: checkpoint-not-written
    summary: "`torch.save` could not write its file, which most often means that the disk is full"
    patterns:
      - 'PytorchStreamWriter failed writing file [^ ]+: file write failed'
      - 'inline_container\.cc:[0-9]+\] \. unexpected pos [0-9]+ vs [0-9]+'
    unless:
      # Any exception from a file object ends in the same words.
      - '^(ValueError|TypeError|AttributeError|OverflowError|KeyboardInterrupt|io\.Unsupported)|Pickl'
    weak: true
    rerun: true
    advice: Check the free space where the file is saved, and keep fewer checkpoints. A re-run helps only with more room.
    examples:
      - "RuntimeError: [enforce fail at inline_container.cc:778] . PytorchStreamWriter failed writing file data/3: file write failed"
      - "RuntimeError: basic_ios::clear: iostream error\nRuntimeError: [enforce fail at inline_container.cc:664] . unexpected pos 90112 vs 90004"
    counter_examples:
      - "ValueError: write to closed file\nRuntimeError: [enforce fail at inline_container.cc:664] . unexpected pos 64 vs 0"
      - "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory"
      - "what():  basic_ios::clear: iostream error"

  - id: storage-quota
    summary: A storage quota is used up
    patterns:
      - '[Dd]isk quota exceeded'
      - 'Artifact storage quota has been hit'
    rerun: false
    advice: Delete old files or artifacts, or raise the quota. A re-run cannot help until then.
    examples:
      - "OSError: [Errno 122] Disk quota exceeded"
      - "Failed to CreateArtifact: Artifact storage quota has been hit. Unable to upload any new artifacts."
    counter_examples:
      - "OSError: [Errno 27] File too large"

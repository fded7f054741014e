# A compiler cache or a remote build service failed, and the build with it.
verdict: infra
unless:
  # A cache that the job starts itself.
  - '\b(localhost|127\.0\.0\.1|0\.0\.0\.0)\b|\[::1\]'
  # A test that checks for this wording.
  - 'assert [''"].*[''"] (not )?in |Regex pattern did not match|DID NOT RAISE'
rules:
  - id: build-cache-refused
    cause: credentials
    summary: The build cache got no valid credentials from the job
    patterns:
      - 'cache storage failed to (read|write): .*(PermissionDenied|loading credential|code: "(ExpiredToken|InvalidToken|InvalidAccessKeyId|SignatureDoesNotMatch)")'
      - 'Failed to query remote execution capabilities: .*(UNAUTHENTICATED|PERMISSION_DENIED)'
      - 'ERROR: Failed to init auth credentials'
    rerun: false
    advice: Renew the cache's credentials, or build without the cache when there are none. A re-run helps only if they expired during the job.
    fork_advice: >-
      GitHub withholds secrets from a fork's pull request, so build it without the cache. A re-run cannot help.
    examples:
      - 'sccache: error: Server startup failed: cache storage failed to read: Unexpected (permanent) at read => S3Error { code: "ExpiredToken", message: "The provided token has expired." }'
      - "sccache: error: Server startup failed: cache storage failed to read: Unexpected (temporary) at read => loading credential to sign http request"
      - "ERROR: Failed to query remote execution capabilities: UNAUTHENTICATED: Invalid API key"
    counter_examples:
      - "sccache: error: couldn't connect to server"
      - 'sccache: error: Server startup failed: cache storage failed to read: ConfigInvalid (permanent) at read => S3Error { code: "NoSuchBucket" }'

  - id: build-cache-throttled
    cause: rate-limit
    summary: The build cache's storage throttled the job
    patterns:
      - 'cache storage failed to (read|write): .*(RateLimited|code: "SlowDown")'
    rerun: true
    advice: A later re-run can help. If it keeps happening, start fewer jobs at once.
    examples:
      - 'sccache: error: Server startup failed: cache storage failed to read: RateLimited (temporary) at read => S3Error { code: "SlowDown" }'
    counter_examples:
      - "Cache write errors                    191"

  - id: build-cache-unavailable
    cause: network
    summary: The build cache did not answer
    patterns:
      - 'cache storage failed to (read|write): Unexpected \(temporary\)'
      - 'Failed to query remote execution capabilities: (UNAVAILABLE|DEADLINE_EXCEEDED)'
    rerun: true
    advice: Re-run the job, and consider building without the cache when it is down.
    examples:
      - "sccache: error: Server startup failed: cache storage failed to read: Unexpected (temporary) at stat"
      - "ERROR: Failed to query remote execution capabilities: UNAVAILABLE: io exception"
    counter_examples:
      - "cache storage failed to read: Unexpected (temporary) at read\nuri: http://127.0.0.1:9000/cache/.sccache_check"

# A service outside the job throttled it.
cause: rate-limit
verdict: infra
unless:
  # The limiter of the application under test, or of a mock.
  - '\b(localhost|127\.0\.0\.1|0\.0\.0\.0|testserver)\b|\[::1\]|(//|www\.|api\.)example\.(com|org|net)\b'
  # A test that checks for this wording.
  - 'assert [''"].*[''"] (not )?in |Regex pattern did not match|DID NOT RAISE'
  - 'AssertionError: [''"].*[''"] (!=|not found in|does not match) |Expected (substring|pattern): '
rules:
  - id: github-rate-limit
    summary: GitHub's rate limit was reached
    patterns:
      - 'API rate limit (already )?exceeded'
      - 'You have (exceeded a secondary rate limit|triggered an abuse detection mechanism)'
      - '(403 Client Error|HTTP Error 403): rate limit exceeded'
      - 'RateLimitExceededException: 4'
    rerun: true
    advice: >-
      Re-run once the limit resets, within the hour. Send `GITHUB_TOKEN` with the request: anonymous calls get
      only 60 an hour for each address.
    examples:
      - "gh: API rate limit exceeded for installation ID 4410. (HTTP 403)"
      - "urllib.error.HTTPError: HTTP Error 403: rate limit exceeded"
      - "HttpError: You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
    counter_examples:
      - "x-ratelimit-remaining: 4987"

  - id: registry-rate-limit
    summary: The container registry's pull limit was reached
    patterns:
      - 'toomanyrequests: |TOOMANYREQUESTS: '
      - 'You have reached your (unauthenticated )?pull rate limit'
    rerun: true
    advice: Log in to the registry before pulling, or pull from a mirror. A later re-run can help.
    examples:
      - "Error response from daemon: toomanyrequests: You have reached your unauthenticated pull rate limit."
      - "toomanyrequests: Rate exceeded"
    counter_examples:
      - "Error response from daemon: manifest unknown"

  - id: hf-rate-limit
    summary: Hugging Face's rate limit was reached
    patterns:
      - '429 Client Error.* for url: https://([a-z.-]+\.)?(huggingface|hf)\.co/'
      - '429 Too Many Requests''?\)? for url:? [''(]?https://([a-z.-]+\.)?(huggingface|hf)\.co/'
      - '429 Too Many Requests: you have reached your'
      - 'We had to rate limit (your IP|you)'
      - 'HfHubHTTPError: 429'
      - 'HTTP Error 429 thrown while requesting [A-Z]+ https://'
    rerun: true
    advice: >-
      A re-run in a few minutes can help. Set `HF_TOKEN` and cache the Hub's files between jobs to stay under the limit.
    fork_advice: >-
      A fork's pull request gets no `HF_TOKEN`, so it shares the lower anonymous limit. A re-run in a few minutes can help.
    examples:
      - "requests.exceptions.HTTPError: 429 Client Error: Too Many Requests for url: https://huggingface.co/api/models/acme/chat-8b"
      - "429 Too Many Requests: you have reached your 'api' rate limit."
    counter_examples:
      - "config.json: 100% 429/429 [00:00<00:00, 2.1MB/s]"
      - "HTTP Error 429 thrown while requesting HEAD https://localhost:8443/acme/chat-8b/resolve/main/config.json"

  - id: service-quota
    summary: An account's quota with an outside service is used up
    patterns:
      - 'You exceeded your current quota'
      - 'This repository (is over its data quota|exceeded its LFS budget)'
      - 'You have exceeded your monthly included credits'
      - 'Too many users have viewed or downloaded this file recently'
    rerun: false
    advice: Raise the quota or wait for it to renew. A re-run cannot help until then.
    examples:
      - "batch response: This repository exceeded its LFS budget. The account responsible for the budget should increase it to restore access."
      - "openai.RateLimitError: Error code: 429 - {'error': {'message': 'You exceeded your current quota, please check your plan and billing details.'}}"
    counter_examples:
      - "AssertionError: expected the quota to be 10, got 9"

  - id: service-throttled
    summary: An outside service throttled the job's requests
    patterns:
      - '429 Client Error.* for url: https://'
      - '429 Too Many Requests''?\)? (for url|- GET|from GET) [''(]?https://'
      - 'https://[^ ]+ +(failed: )?429 +Too Many Requests'
      - 'HTTP Error 429: |HTTP 429 TOO MANY REQUESTS|too many 429 error responses'
      - '(requested URL returned error|Unexpected HTTP response|Response status code does not indicate success|unexpected status code[^ ]*): 429'
      - '(ERROR|HTTP error|Received status code|GET returned|npm (ERR!|error) code) E?429\b'
      - 'status code: 429, reason phrase'
      - 'An error occurred \((Throttling(Exception)?|SlowDown|RequestLimitExceeded|TooManyRequestsException)\)'
      - 'ThrottlingException: Rate exceeded|SlowDown: Please reduce your request rate'
      - 'Quota exceeded for quota metric'
      - '(openai|anthropic|groq|litellm)(\.[a-z]+)?\.RateLimitError: '
      - 'Rate limit reached for |on (tokens|requests) per (min|minute|day) \([TR]P[MD]\): Limit'
    unless:
      - '\bexample\.(com|org|net)\b'
    rerun: true
    advice: A later re-run can help. If it keeps happening, cache the download, authenticate, or retry with back-off.
    examples:
      - "curl: (22) The requested URL returned error: 429"
      - "urllib.error.HTTPError: HTTP Error 429: Too Many Requests"
      - "An error occurred (ThrottlingException) when calling the GetParameter operation (reached max retries: 4): Rate exceeded"
      - "Could not GET 'https://packages.acme.dev/lib-2.1.pom'. Received status code 429 from server: Too Many Requests"
    counter_examples:
      - "AssertionError: assert 429 == 200"
      - "requests.exceptions.HTTPError: 429 Client Error: Too Many Requests for url: https://localhost:8443/login"

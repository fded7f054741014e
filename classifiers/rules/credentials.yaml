# A secret is missing or expired, or lacks a permission. Hugging Face has its own file.
cause: credentials
verdict: infra
unless:
  # A login to the application under test, or to a mock.
  - '\b(localhost|127\.0\.0\.1|0\.0\.0\.0|testserver|example\.(com|org|net))\b|\[::1\]'
  # A test that checks for this wording.
  - 'assert [''"].*[''"] (not )?in |Regex pattern did not match|DID NOT RAISE'
  - 'AssertionError: [''"].*[''"] (!=|not found in|does not match) |Expected (substring|pattern): '
rules:
  - id: oidc-refused
    summary: The job could not get or exchange its OIDC token
    patterns:
      - 'Could not assume role with OIDC'
      - 'Not authorized to perform sts:AssumeRoleWithWebIdentity'
      - 'Unable to get ACTIONS_ID_TOKEN_REQUEST_(URL|TOKEN)|did not inject \$ACTIONS_ID_TOKEN_REQUEST'
      - 'Credentials could not be loaded, please check your action inputs'
      - 'Trusted publishing exchange failure|OpenID Connect token retrieval failed'
      - 'failed to generate Google Cloud federated token'
      - 'No matching federated identity record found'
    unless:
      - 'ETIMEDOUT|ECONNRESET|EAI_AGAIN|Request timeout'
    rerun: false
    advice: >-
      Give the job `permissions: id-token: write`, and check that the role's trust policy allows this repository
      and branch. A re-run cannot help until then.
    fork_advice: >-
      GitHub gives a fork's pull request no OIDC token, so this is expected and a re-run cannot help.
    examples:
      - "Error: Could not assume role with OIDC: Not authorized to perform sts:AssumeRoleWithWebIdentity"
      - "Error: Credentials could not be loaded, please check your action inputs: Could not load credentials from any providers"
      - "Error message: Unable to get ACTIONS_ID_TOKEN_REQUEST_URL env variable"
    counter_examples:
      - "Assuming role with OIDC"

  - id: github-token-refused
    summary: GitHub refused the job's token
    patterns:
      - 'Resource not accessible by (integration|personal access token)'
      - '(HttpError(\])?: |gh: |HTTP 401: |401 |"message": ?"|Error: |\[error\])Bad credentials'
      - 'Permission to [^ ]+ denied to '
      - 'Write access to repository not granted'
      - 'refusing to allow (a GitHub App|an OAuth App|a Personal Access Token) to create or update workflow'
      - 'GitHub Actions is not permitted to (create or )?approve pull requests'
      - 'Input required and not supplied: ([a-z]+[-_])*(token|password|private[-_]key|api[-_]key)'
      - 'To use GitHub CLI in (a GitHub Actions workflow|automation), set the GH_TOKEN'
      - 'Resource protected by organization SAML enforcement'
    unless:
      - 'BadCredentialsException: Bad credentials'
    rerun: false
    advice: >-
      Grant the permission under `permissions:` in the workflow, or pass a valid token that has it.
      A re-run cannot help until then.
    fork_advice: >-
      A fork's pull request gets a read-only `GITHUB_TOKEN` and no secrets, so this is expected and a re-run cannot help.
    examples:
      - "RequestError [HttpError]: Resource not accessible by integration"
      - "gh: Bad credentials (HTTP 401)"
      - "remote: Permission to acme/widgets.git denied to github-actions[bot]."
      - "Error: Input required and not supplied: token"
    counter_examples:
      - "org.springframework.security.authentication.BadCredentialsException: Bad credentials"
      - "Error: Input required and not supplied: path"

  - id: git-auth-failed
    summary: Git could not authenticate
    patterns:
      - 'fatal: Authentication failed for '
      - 'fatal: could not read (Username|Password) for '
      - 'git@[a-z0-9.-]+: Permission denied \(publickey'
      - 'remote: (Invalid username or (password|token)|HTTP Basic: Access denied)'
    rerun: false
    advice: >-
      Check the token or deploy key, and the repository's address: a mistyped one also asks for a login.
      A re-run cannot help.
    fork_advice: &fork >-
      GitHub withholds secrets from a fork's pull request, so a re-run cannot help.
      A maintainer can run the job from a branch of this repository.
    examples:
      - "fatal: could not read Username for 'https://github.com': terminal prompts disabled"
      - "git@github.com: Permission denied (publickey)."
    counter_examples:
      - "fatal: Remote branch v9.9 not found in upstream origin"

  - id: container-registry-refused
    summary: The container registry refused the job's credentials
    patterns:
      - '(unauthorized|UNAUTHORIZED): (authentication required|incorrect username or password|personal access token|access token has insufficient|unauthenticated|[Tt]he client does not have permission)'
      - 'denied: (requested access to the resource is denied|permission_denied|installation not allowed|Your authorization token has expired|Permission ")|daemon: .*denied: denied'
      - 'no basic auth credentials'
      - '(Error: |\[error\]|^)Username and password required|Error: Cannot perform an interactive login from a non TTY device'
      - 'failed to (push|authorize|fetch oauth token).*40(1 Unauthorized|3 Forbidden)'
      - 'push access denied'
      - 'Error response from daemon: (Head|Get) "[^"]+": (unauthorized|denied)'
    unless:
      # Also the answer to a mistyped image name.
      - 'pull access denied'
    rerun: false
    advice: Renew the registry's token, or grant it access to this image. A re-run cannot help until then.
    fork_advice: *fork
    examples:
      - 'Error response from daemon: Get "https://images.acme.dev/v2/": unauthorized: incorrect username or password'
      - "denied: permission_denied: write_package"
      - "ERROR: failed to push images.acme.dev/app:1.4: unexpected status from POST request to https://images.acme.dev/v2/app/blobs/uploads/: 401 Unauthorized"
      - "Error: Username and password required"
    counter_examples:
      - "pull access denied for acme/ap, repository does not exist or may require 'docker login': denied: requested access to the resource is denied"

  - id: package-registry-refused
    summary: The package registry refused the job's credentials
    patterns:
      - 'npm (ERR!|error) code (ENEEDAUTH|E401|EOTP)'
      - 'This command requires you to be logged in'
      - 'ERR_PNPM_FETCH_401|YN0041: .*Invalid authentication|E(NO|INVALID)(NPM|GH)TOKEN'
      # npm answers an unauthorised publish with 404.
      - 'npm (ERR!|error) 40(4 Not Found|3 403 Forbidden) - PUT '
      - 'Invalid or non-existent authentication information|Invalid API Token: '
      - 'The specified API key is invalid, has expired'
      - 'Response status code does not indicate success: 401 \(Unauthorized\)'
      - 'Could not transfer (artifact|metadata) .*(401 Unauthorized|status code: 401|ReasonPhrase: ?Unauthorized)'
      - 'Received status code 401 from server'
      # A download's 403 may only mean that the file does not exist. An upload's is a refusal.
      - '(Failed to (deploy|publish)|Could not PUT) .*\b40[13]\b.*(Forbidden|Unauthorized)'
      - 'no token found, please run `cargo login`|please provide a non-empty token'
    unless:
      - 'cannot publish over|overwrite|already exists'
    rerun: false
    advice: Renew the registry's token and check that it reaches this step. A re-run cannot help until then.
    fork_advice: *fork
    examples:
      - "npm ERR! code E401"
      - "Could not PUT 'https://packages.acme.dev/lib-2.1.jar'. Received status code 403 from server: Forbidden"
      - "Could not transfer artifact acme:lib:jar:2.1 from/to releases (https://packages.acme.dev/m2): Not authorized , ReasonPhrase:Unauthorized."
      - "npm ERR! 404 Not Found - PUT https://packages.acme.dev/widgets - Not found"
      - "HTTPError: 403 Invalid or non-existent authentication information."
      - "Could not PUT 'https://packages.acme.dev/lib-2.1.jar'. Received status code 401 from server: Unauthorized"
    counter_examples:
      - "Failed to deploy file. Status code: 403 Forbidden. Not enough permissions to overwrite artifact"
      - "npm ERR! 404 Not Found - GET https://packages.acme.dev/widgtes - Not found"
      - "npm ERR! 403 403 Forbidden - PUT https://packages.acme.dev/widgets - You cannot publish over the previously published versions: 1.2.0."

  - id: cloud-access-refused
    summary: The cloud provider refused the job's credentials
    patterns:
      - 'is not authorized to perform:? [a-z0-9-]+:[A-Z]'
      - 'An error occurred \((AccessDenied(Exception)?|ExpiredToken(Exception)?|InvalidClientTokenId|InvalidAccessKeyId|SignatureDoesNotMatch|UnrecognizedClientException|UnauthorizedOperation|AuthFailure)\)'
      - 'The security token included in the request is (invalid|expired)'
      - 'The AWS Access Key Id you provided does not exist'
      - '(fatal error|failed: .*): Unable to locate credentials|Unable to locate credentials\. You can configure'
      - 'does not have storage\.(objects|buckets)\.[a-z]+ access'
      - 'RefreshError: .*invalid_grant'
      - 'You do not currently have an active account selected'
      - 'must specify exactly one of "workload_identity_provider" or "credentials_json"'
      - 'AADSTS(7000215|7000222|700016|700024): '
      - 'Login failed with Error: .*Not all (values|parameters) are (present|provided)'
      - 'does not have authorization to perform action'
      - 'You must be logged in to the server \(Unauthorized\)'
    rerun: false
    advice: Renew the credentials, or grant the role the action that the error names. A re-run cannot help until then.
    fork_advice: *fork
    examples:
      - "An error occurred (ExpiredToken) when calling the PutObject operation: The provided token has expired."
      - "User: arn:aws:iam::111122223333:user/ci is not authorized to perform: ecr:PutImage"
      - "fatal error: Unable to locate credentials"
      - "AADSTS7000222: The provided client secret keys for app 'ci' are expired."
    counter_examples:
      - "An error occurred (NoSuchKey) when calling the GetObject operation: The specified key does not exist."
      - "AssertionError: expected status 200, got 403 Forbidden"

  - id: api-key-refused
    summary: An outside service got no valid credentials from the job
    patterns:
      - 'Incorrect API key provided|invalid x-api-key|API key not valid\. Please pass a valid API key'
      - 'The api_key client option must be set'
      - 'UsageError: (api_key not configured|No API key configured)'
      - 'Token required (because branch is protected|- not valid tokenless upload)'
      - 'NoCredentialsError: Unable to locate credentials|DefaultCredentialsError: '
      - 'NoCredentialProviders: no valid providers in chain|failed to refresh cached credentials, no EC2 IMDS role found'
      - 'CredentialsProviderError: Could not load credentials|Unable to load (AWS )?credentials from any'
      - 'Error: Could not load the default credentials|could not find default credentials|Application Default Credentials are not available'
      - 'DefaultAzureCredential failed to retrieve a token|ERROR: Please run .az login. to setup account'
    weak: true
    rerun: false
    advice: >-
      Check that the secret is set and valid, or mock the service if the test should not reach it. A re-run cannot help.
    fork_advice: *fork
    examples:
      - "openai.AuthenticationError: Error code: 401 - {'error': {'message': 'Incorrect API key provided: ***'}}"
      - "botocore.exceptions.NoCredentialsError: Unable to locate credentials"
      - "CredentialsProviderError: Could not load credentials from any providers"
      - "azure.core.exceptions.ClientAuthenticationError: DefaultAzureCredential failed to retrieve a token from the included credentials."
    counter_examples:
      - "requests.exceptions.HTTPError: 401 Client Error: UNAUTHORIZED for url: http://testserver/api/keys"

# The Hugging Face Hub refused the job's token, or the job has none.
# The Hub's 404 message also talks of authentication, so patterns name the status or the server's own reason.
cause: hf-auth
verdict: infra
unless:
  # To a client with no token the Hub answers 401 for any id, even one that can name no model.
  - '/(None|null|undefined)/(resolve|tree|revision)/|/api/(models|datasets)/(None|null|undefined)\b'
  - '\bNone is not a local folder|/(path/to|\$\{?\w+\}?|%7B\w+%7D)/(\S+/)?resolve/'
  # A test that checks for this wording.
  - 'assert [''"].*[''"] (not )?in |Regex pattern did not match|DID NOT RAISE'
  - 'AssertionError: [''"].*[''"] (!=|not found in|does not match) |Expected (substring|pattern): '
rules:
  - id: hf-token-empty
    summary: The Hugging Face token is empty or missing
    patterns:
      - 'login: error: argument --token: expected one argument'
      - '(huggingface-cli|hf) .*error: argument --token: expected one argument'
      - 'Option ''--token'' requires an argument'
      - 'Illegal header value b[''"]Bearer [''"]'
      - 'LocalTokenNotFoundError: |Token is required \(`token=True`\)|Token is required to call the /whoami'
      - 'You need to provide a `?token`? or be logged in to Hugging Face'
      - 'Not logged in\. Run ''hf auth login'' first'
      - 'You must (login|be logged in) to the Hugging Face [Hh]ub'
      - '(Error|ERROR|error|Exception)(: |\]|::).*\b(HF_TOKEN|HUGGING_?FACE(_HUB)?_TOKEN)`?''? (environment variable |env var |secret )?(is )?(not set|not found|missing|empty|required|must be set)'
      - '(Error|ERROR|Exception): (Missing|No|Please set( the)?) `?(HF_TOKEN|HUGGING_?FACE(_HUB)?_TOKEN)\b'
      - '(Error|ERROR|Exception): Hugging ?[Ff]ace (access |API )?token (is )?(not found|not set|missing|required)'
      - 'KeyError: ''(HF_TOKEN|HUGGING_?FACE(_HUB)?_TOKEN)''|HF_TOKEN: (unbound variable|parameter (null or )?not set)'
    rerun: false
    advice: >-
      Check that the secret exists and reaches this step; a reusable workflow needs it passed on.
      A re-run cannot help until it does.
    fork_advice: &fork >-
      GitHub withholds secrets from a fork's pull request, so this job has no Hugging Face token and a re-run
      cannot help. A maintainer can run it from a branch of this repository.
    examples:
      - "huggingface-cli <command> [<args>] login: error: argument --token: expected one argument"
      - "hf <command> [<args>] download: error: argument --token: expected one argument"
      - "Error: Option '--token' requires an argument."
      - "httpx.LocalProtocolError: Illegal header value b'Bearer '"
      - "huggingface_hub.errors.LocalTokenNotFoundError: Token is required (`token=True`), but no token found."
      - "Error: Not logged in. Run 'hf auth login' first."
      - "ValueError: HF_TOKEN environment variable is not set"
    counter_examples:
      - "train.py: error: argument --tokenizer: expected one argument"
      - "bash: huggingface-cli: command not found"
      - "The secret `HF_TOKEN` does not exist in your Colab secrets."
      - "Warning: You are sending unauthenticated requests to the HF Hub. Please set a HF_TOKEN to enable higher rate limits and faster downloads."

  - id: hf-token-invalid
    summary: Hugging Face refused the token as invalid or expired
    patterns:
      - 'Invalid credentials in Authorization header'
      - 'Invalid user token\.'
      - '(ValueError:|Invalid value\.) Invalid token passed'
      - 'User Access Token .* is expired'
      - 'The token from HF_TOKEN environment variable is invalid'
      - 'Authorization header is (invalid, use|correct, but the token seems invalid)'
    rerun: false
    advice: Create a new Hugging Face token and update the secret. A re-run cannot help until then.
    fork_advice: *fork
    examples:
      - "Invalid credentials in Authorization header"
      - "requests.exceptions.HTTPError: Invalid user token. The token from HF_TOKEN environment variable is invalid."
      - "ValueError: Invalid token passed!"
      - 'User Access Token "nightly" is expired'
    counter_examples:
      - "jwt.exceptions.InvalidTokenError: Invalid token"
      - "SyntaxError: invalid token"

  - id: hf-gated-repo
    summary: The job has no access to a gated Hugging Face repository
    patterns:
      - 'GatedRepoError(: |\([''"])'
      - 'Cannot access gated repo'
      - 'You are trying to access a gated repo'
      - 'Access to (model|dataset|space) [^ ]+ is restricted'
      - 'is a gated dataset on the Hub'
      - 'Your request to access (model|dataset) [^ ]+ (is awaiting a review|has been rejected)'
      - 'enable access to public gated repositories'
      - 'Access denied\. (This [a-z]+|(Model|Dataset|Space|Repository) ''[^ ]+'') requires approval'
      - 'Repo model [^ ]+ is gated'
    rerun: false
    advice: >-
      Give the job an `HF_TOKEN` whose account has accepted the repository's terms and may read gated
      repositories. A re-run cannot help until then.
    fork_advice: *fork
    examples:
      - "huggingface_hub.errors.GatedRepoError: 403 Client Error. (Request ID: Root=1-0000)"
      - "Error: Access denied. Model 'acme/chat-8b' requires approval."
      - "OSError: You are trying to access a gated repo."
      - "Access to model acme/chat-8b is restricted. You must have access to it and be authenticated to access it. Please log in."
      - "datasets.exceptions.DatasetNotFoundError: Dataset 'acme/speech' is a gated dataset on the Hub. You must be authenticated to access it."
    counter_examples:
      - "ImportError: cannot import name 'GatedRepoError' from 'huggingface_hub.utils'"
      - "datasets.exceptions.DatasetNotFoundError: Dataset 'acme/speach' doesn't exist on the Hub or cannot be accessed."

  - id: hf-access-refused
    summary: Hugging Face refused access to the repository
    patterns:
      - '40[13] Client Error.* for url: https://([a-z.-]+\.)?(huggingface|hf)\.co/'
      - '40[13] (Unauthorized|Forbidden)''?\)? for url [''(]https://([a-z-]+\.)?huggingface\.co/'
      - '(RepositoryNotFoundError|HfHubHTTPError): 40[13] (Client Error|Forbidden|Unauthorized)'
      - '401 Client Error\. \(Request ID: '
      - 'Cannot access content at: https://huggingface\.co/'
      - 'You don''t have the rights to create a (model|dataset|space) under the namespace'
      - 'you must use a write token to upload to a repository'
      - 'https://huggingface\.co/[^ ]+: status code 40[13]'
      - '40[13], message=''(Unauthorized|Forbidden)'', url=(URL\()?''https://huggingface\.co/'
      - '(could not read (Username|Password)|Authentication failed) for ''https://([^ /]+@)?huggingface\.co'
      - '(Unauthorized|Forbidden) access to file: "https://huggingface\.co/'
    rerun: false
    advice: >-
      Check that `HF_TOKEN` is set and has the rights it needs, and check the repository's id: without a token the
      Hub answers 401 to a mistyped one too. A re-run cannot help.
    fork_advice: *fork
    examples:
      - "requests.exceptions.HTTPError: 401 Client Error: Unauthorized for url: https://huggingface.co/acme/private-7b/resolve/main/config.json"
      - "httpx.HTTPStatusError: Client error '403 Forbidden' for url 'https://huggingface.co/api/repos/create'"
      - "huggingface_hub.errors.RepositoryNotFoundError: 401 Client Error. (Request ID: Root=1-0000)"
      - "fatal: could not read Username for 'https://huggingface.co': No such device or address"
    counter_examples:
      - |-
        huggingface_hub.errors.RepositoryNotFoundError: 404 Client Error. (Request ID: Root=1-0000)
        Repository Not Found for url: https://huggingface.co/acme/chat-8bb/resolve/main/config.json.
        If you are trying to access a private or gated repo, make sure you are authenticated.
      - |-
        OSError: acme/chat-8bb is not a local folder and is not a valid model identifier listed on 'https://huggingface.co/models'
        If this is a private repository, make sure to pass a token having permission to this repo either by logging in with `hf auth login` or by passing `token=<your_token>`
      - "Error: Model 'acme/chat-8bb' not found.\nIf the repo is private, make sure you are authenticated and your token has the required permissions."
      - "requests.exceptions.HTTPError: 401 Client Error: Unauthorized for url: http://localhost:8000/v1/models"

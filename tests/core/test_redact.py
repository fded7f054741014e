import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import failed_step, traceback
from triage.core.redact import redact, redact_bytes
from triage.core.redact.stored import redact_stored

# Built in pieces, so that no scanner takes them for real.
NOISE = "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2lM4"
JWT = "ey" + "JhbGciOiJub25lIn0." + "ey" + "JzdWIiOiJ4In0." + NOISE
TOKENS = [
    "gh" + "p_" + NOISE,
    "gh" + "s_" + NOISE,
    "gh" + "s_12345_" + JWT,
    "github" + "_pat_" + NOISE[:22] + "_" + NOISE,
    "h" + "f_" + NOISE[:34],
    "AK" + "IA" + NOISE[:16].upper(),
    "AI" + "za" + NOISE[:35],
    "ya" + "29." + NOISE,
    "xo" + "xb-1234567890-" + NOISE,
    "py" + "pi-AgEI" + NOISE,
    "np" + "m_" + NOISE,
    "s" + "k-" + NOISE,
    "s" + "k-proj-" + NOISE,
    "s" + "k-ant-api03-" + NOISE,
    "gl" + "pat-" + NOISE[:20],
    "dckr" + "_pat_" + NOISE[:27],
    "wandb" + "_v1_" + NOISE,
    JWT,
]
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
STAMP = "2026-01-02T03:04:05.1234567Z "
FRAMES = [
    "{}",
    STAMP + "{}\r\n",
    STAMP + "  \x1b[36;1m{}\x1b[0m",
    "^[[1m{}^[[0m",
    "job\tstep\t" + STAMP + "{}",
]

# `§` stands for the secret.
ANY_VALUE = [
    "HF_TOKEN=§",
    "HF_TOKEN: §",
    "HF_TOKEN_READ=§",
    "HUGGING_FACE_HUB_TOKEN=§",
    "AWS_SECRET_ACCESS_KEY=§",
    "WANDB_API_KEY=§",
    "SERVICE_KEY=§",
    "PGPASSWORD=§",
    "DB_PASS=§",
    "GH_PAT=§",
    "password: §",
    "api_key=§",
    "aws_secret_access_key = §",
    "export MY_SECRET=§",
    "export MY_SECRET='§'",
    'declare -x MY_SECRET="§"',
    "\x1b[1mMY_SECRET\x1b[0m=§",
    "+ HF_TOKEN=§ python run.py",
    "HF_TOKEN=§ python run.py",
    "docker run -e API_TOKEN=§ -e A=b image",
    "environ({'HOME': '/root', 'HF_TOKEN': '§', 'LANG': 'C'})",
    '{"clientSecret":"§","port":80}',
    '{\\"password\\": \\"§\\"}',
    "connect(user='ci', password='§')",
    "Server=db;Password=§;Port=1",
    "huggingface-cli login --token §",
    "tool --password § --verbose",
    "tool --api-key=§ run",
    "Command '['tool', '--token', '§']' returned non-zero exit status 1",
    "docker login -u ci -p § registry.test",
    "curl -u ci:§ https://example.test",
    "https://ci:§@example.test/repo.git",
    "redis://:§@example.test",
    "https://example.test/blob?sv=2024&sig=§&sp=r",
    "https://example.test/?X-Amz-Signature=§",
    "Authorization: Bearer §",
    "git -c 'http.extraheader=AUTHORIZATION: basic §' fetch",
    "{'Authorization': 'token §'}",
    "HF_TEST_TOKEN=§",
    "TEST_PASSWORD=§",
    "BUILD_CACHE_PASSWORD=§",
    "REMOTE_CACHE_TOKEN=§",
    "OLD_PASSWORD=§",
    "E     password: §",
    "os.environ['DB_PASSWORD'] = '§'",
    'config["api_key"]="§"',
    "api_key: str = '§'",
    'password: Optional[str] = "§"',
    'apiKey := "§"',
    "{'password' => '§'}",
    '[{"name": "DB_PASSWORD", "value": "§"}]',
    '<add key="SmtpPassword" value="§"/>',
    "<server><password>§</password></server>",
    "Server=db;Uid=ci;Pwd=§;",
    "machine example.test login ci password §",
    "{&quot;api_key&quot;: &quot;§&quot;}",
    "&amp;lt;password&amp;gt;§&amp;lt;/password&amp;gt;",
    "{&#39;password&#39;: &#x27;§&#x27;}",
    r'{"output": "env:\nHF_TOKEN=§\nHOME=/root"}',
    r'{"url": "https:\/\/ci:§@example.test\/"}',
    r'{"message": "password\u003d\u0027§\u0027"}',
    r'"{\"body\": \"{\\\"password\\\": \\\"§\\\"}\"}"',
]
GENERATED_VALUE = [
    "https://§@example.test/repo.git",
    "sent Bearer § to the server",
    "Authorization: §",
    "login(token='§')",
    "using token: § for upload",
    "//registry.test/:_authToken=§",
    "AccountName=a;AccountKey=§;Suffix=b",
    "https://hooks.slack.com/services/§",
    "[('HF_TOKEN', '§')]",
    "[(b'x-api-key', b'§')]",
    "aws configure set aws_secret_access_key §",
    "setenv HF_TOKEN §",
    "the password is §.",
    "token => §",
    "NEXT_PUBLIC_TOKEN=§",
    "test_token = '§'",
]
ORDINARY = [
    "huggingface-cli: error: argument --token: expected one argument",
    "Error: Option '--token' requires an argument.",
    "Error: --token requires an argument",
    "usage: login [-h] [--token TOKEN] [--add-to-git-credential]",
    "huggingface-cli login --token $SECRET",
    "huggingface-cli login --token --add-to-git-credential",
    "docker login --password-stdin registry.test",
    "WARNING! Using --password via the CLI is insecure. Use --password-stdin.",
    "Token is required (`token=True`), but no token found.",
    "pass `token=<your_token>`",
    "Illegal header value b'Bearer '",
    "Invalid credentials in Authorization header",
    "Authorization: Bearer token is missing",
    "KeyError: 'weights'",
    "KeyError: 'HF_TOKEN'",
    "Unexpected token: foo",
    "SyntaxError: Unexpected token: 'export'",
    "max_tokens=512",
    "MAX_TOKENS=100000",
    "tokenizer=Qwen2TokenizerFast3B0123456789",
    "PAD_TOKEN=endoftext",
    "required: ['HF_TOKEN', 'AWS_SECRET_ACCESS_KEY_2']",
    "unknown token Qwen2VLForConditionalGeneration",
    "token 2026-01-02T03:04:05Z",
    "secret 'registry-credentials-7f9c5d' not found",
    "credentials /home/ci/work/0a1b2c3d4e5f6a7b/file",
    "Cache restored from key: linux-0123456789abcdef",
    "tokens.map(token => token.id)",
    'os.environ["HF_TOKEN"] = token',
    "def load(token: Optional[str] = None):",
    "usage: login <token> <password>",
    r"PWD=D:\a\repo",
    "pwd: /home/ci",
    "> Task :credentials:checkstyleArchTest NO-SOURCE",
    "https://example.test:8443/pkg@1.2.3",
    "file://C:/Users/ci@example/a",
    "TOKENIZERS_PARALLELISM=false",
    "pad_token_id=0",
    "{'pad_token': '[PAD]', 'eos_token': '</s>', 'token': 'hello', 'key': 'name'}",
    "in hf_hub_download",
    "npm_config_cache=/home/ci/.npm",
    "FAILED tests/test_a.py::test_token[key=abc] - assert 1 == 2",
    "FAILED tests/test_a.py::test_login[password=abc-token=x]",
    "tests/test_a.py::test_password::test_short PASSED",
    "test_api_key: FAILED",
    "--- PASS: TestLogin (0.00s)",
    "HEAD is now at 0123456789abcdef0123456789abcdef01234567",
    "HF_TOKEN=",
    "HF_TOKEN: ",
    "HF_TOKEN: ***",
    "HF_TOKEN: ${{ secrets.HF_TOKEN }}",
    "HF_TOKEN: not set",
    "run.sh: line 3: HF_TOKEN: unbound variable",
    "HF_TOKEN_PATH=/home/ci/token",
    "SSH_AUTH_SOCK=/run/agent.1",
    "PWD=/home/ci",
    "CACHE_KEY=linux-0123456789abcdef",
    "id-token: write",
    "persist-credentials: true",
    "    token=token,",
    "    token = get_token()",
    '    token = os.environ["HF_TOKEN"]',
    "    password: str",
    "    final_token = token",
    "    creds = self._saved",
    "def load(self, password=None):",
    "    password=parts['password'],",
    "use the --username and --password options",
    "    connect(password=password, api_key=self.api_key)",
    "fatal: could not read Password for 'https://example.test': No such device",
    "Error: Input required and not supplied: token",
    "Bad credentials: 401",
    "ssh://git@example.test/repo.git",
    "https://example.test:8080/@scope/name",
    "docker://image@sha256:0123456789abcdef",
    "task-0123456789abcdef0123456789abcdef",
    "lone \ud800 surrogate in a token: é",
]


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
@pytest.mark.parametrize("frame", [*FRAMES, "got '{}'.", "a\\n{}", "x%3A{} y"])
def test_vendor_tokens(token, frame):
    assert redact(frame.format(token)) == frame.format("***")


@pytest.mark.parametrize(
    ("line", "secret"),
    [(line, secret) for line in ANY_VALUE for secret in ("hunter2", "swordfish", NOISE)]
    + [(line, NOISE) for line in GENERATED_VALUE],
)
def test_secrets_known_by_their_context(line, secret):
    for frame in FRAMES:
        framed = frame.format(line)
        assert redact(framed.replace("§", secret)) == framed.replace("§", "***")


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("DB_PASSWORD=§", "correct horse; battery"),
        ("DB_PASSWORD=§", "no more secrets"),
        ("DB_PASSWORD=§", "a'b\"c"),
        ('API_TOKEN="§"', 'a \\" b'),
        ("API_TOKEN='§", "cut off"),
        ("https://ci:§@example.test", "p@ss:w0rd"),
        ("mysql://ci:§@example.test/app", "a/b+c"),
        ("Cookie: §", "session=abc; theme=dark"),
        ("wandb login §", "0123456789" * 4),
        ("found §", "gh" + "p_\x1b[0m" + NOISE),
    ],
)
def test_awkward_values(line, secret):
    assert redact(line.replace("§", secret)) == line.replace("§", "***")


@pytest.mark.parametrize("line", ORDINARY, ids=ascii)
def test_ordinary_text_is_untouched(line):
    for frame in FRAMES:
        assert redact(frame.format(line)) == frame.format(line)


@pytest.mark.parametrize("frame", ["{}\n", STAMP + "{}\r\n", "\x1b[36;1m{}\x1b[0m\n"])
@pytest.mark.parametrize("cut", range(7))
def test_a_private_key_even_across_chunks(frame, cut):
    def framed(lines):
        return "".join(map(frame.format, lines)).encode()

    lines = ["before", BEGIN, NOISE + "+/", NOISE, "Zm9v==", END, "after"]
    lines[4] = NOISE if cut == 5 else lines[4]
    redacted = redact_bytes(framed(lines[:cut])) + redact_bytes(framed(lines[cut:]))
    assert redacted == framed(["before", BEGIN, "***", "***", "***", END, "after"])


def test_a_private_key_on_one_line():
    assert redact(f"got {BEGIN}\\n{NOISE}\\n{NOISE}\\n{END}") == f"got {BEGIN}\\n***{END}"


def test_a_private_key_in_a_variable():
    assert NOISE not in redact(f"DEPLOY_KEY={BEGIN}\n{NOISE}\n{NOISE}")


def test_a_header_alone_does_not_swallow_the_log():
    text = f"expected {BEGIN}\nValueError: bad key\nexit 1\n"
    assert redact(text) == text


@pytest.mark.parametrize(
    "unit", ["token=", "TOKEN='", "://a:", "eyJaaaaaaaa-", "Bearer a", "--token ", "\x1b[0mkey:"]
)
def test_a_secret_is_found_after_a_hostile_line(unit):
    assert redact(f"{unit * 20_000}\n{TOKENS[0]}").endswith("\n***")


fragments = st.sampled_from(
    [
        *TOKENS,
        *(line.replace("§", "hunter2") for line in ANY_VALUE),
        *ORDINARY[:-1],
        *(BEGIN, END, NOISE, STAMP, "TOKEN", "password", "--token", "***", "\x1b[0m"),
        *"\n\n\n  =:'\"\\@,\r",
    ]
)
texts = st.lists(fragments | st.text(max_size=3), max_size=8).map("".join)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=500)
@given(texts)
def test_redaction_is_idempotent_and_keeps_lines(text):
    redacted = redact(text)
    assert redact(redacted) == redacted
    assert redacted.count("\n") == text.count("\n")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.binary(), st.sampled_from(TOKENS), st.binary())
@pytest.mark.slow
def test_a_token_never_survives(before, token, after):
    assert token.encode() not in redact_bytes(b"%b %b %b" % (before, token.encode(), after))


@pytest.mark.parametrize("distance", range(170, 200, 4))
def test_the_kept_end_of_a_long_error_does_not_part_a_secret_from_its_name(distance):
    error = f"RuntimeError: run {'-x y ' * 1200}--password {NOISE[:12]} {'z' * distance}"
    assert NOISE[:12] not in repr(failed_step(traceback(error)))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("refused gh" + f"p_{NOISE[:9]}…", "refused ***…"),
        (f"[('HF_TOKEN', '{NOISE[:9]}…\nnext", "[('HF_TOKEN', '***…\nnext"),
        ((NOISE * 4)[:64], "***"),
        ("the tokenizer has no pad_tok…", None),
        ("0123456789abcdef" * 4, None),
        ("TestServerRefusesAnUploadThatIsLargerThanTheConfiguredLimitOverHttp2", None),
    ],
)
def test_stored_text_loses_the_pieces_of_secrets(stored, expected):
    assert redact_stored({"lines": [stored], "n": 1}) == {"lines": [expected or stored], "n": 1}

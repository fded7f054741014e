# A transfer failed, whoever made it.
# Errors that any socket can raise count only with the name of an outside host or of a download tool: a bare
# "connection refused" is more often the test's own server having crashed.
cause: network
verdict: infra
unless:
  - 'Blocked mirror for repositories'
  # A test that checks for this wording.
  - 'assert [''"].*[''"] (not )?in |Regex pattern did not match|DID NOT RAISE'
  - 'AssertionError: [''"].*[''"] (!=|not found in|does not match) |Expected (substring|pattern): '
rules:
  # The one rule that allows a loopback address, since an index there is a caching proxy.
  - id: package-index-unavailable
    summary: The package index kept answering with server errors
    patterns:
      - 'Could not (install packages due to an [A-Za-z]+|fetch URL).*too many 5[0-9][0-9] error responses'
    rerun: true
    advice: &advice Re-run the job. If it keeps happening, check the service's status, and cache or retry the download.
    examples:
      - "ERROR: Could not install packages due to an OSError: HTTPSConnectionPool(host='packages.acme.dev', port=443): Max retries exceeded with url: /w.whl (Caused by ResponseError('too many 502 error responses'))"
    counter_examples:
      - "ERROR: No matching distribution found for widgets==9.9"

  - id: dns-failure
    summary: A host name could not be resolved
    patterns:
      - 'Temporary failure (in name resolution|resolving '')'
      - 'Could not resolve (host|proxy|hostname):? [A-Za-z0-9-]+\.|Couldn''t resolve host name'
      - '(Failed to resolve|Could not resolve) ''[a-z0-9-]+(\.[a-z0-9-]+)+'''
      - 'getaddrinfo (EAI_AGAIN|ENOTFOUND) [a-z0-9-]+\.'
      - 'dial tcp: lookup [a-z0-9-]+\.[^ ]+( on [^ ]+)?: (no such host|server misbehaving|i/o timeout|read udp)'
      - '(UnknownHostException:|Could not transfer .*: Unknown host) [a-z0-9-]+\.[a-z]'
      - '(dns error|Caused by): failed to lookup address'
      - 'unable to resolve host address'
      - 'urlopen error \[Errno (-2|-3|-5|8|11001)\]'
      - 'No such host is known\. \(|The remote name could not be resolved'
      - 'DNS resolution failed for [a-z0-9-]+\.[a-z0-9.-]+:443|https?://[^ ]+: DNS lookup error'
    # The test's own server, a name reserved for tests, or a sibling container or pod.
    unless: &own-server
      - '\b(localhost|127\.0\.0\.1|0\.0\.0\.0|testserver|example\.(com|org|net))\b|\[::1\]| ::1:|host=''::1'''
      - '(://|host=''|resolve ''|host: |lookup |ENOTFOUND |Exception: |Unknown host )[a-z0-9.-]+\.(test|invalid|local)([''/: ]|$)'
      - '\.svc(\.cluster\.local)?:[0-9]|badssl\.com'
      - 'host=''[a-z0-9_-]+''|translate host name "[a-z0-9_-]+"|(connecting to|https?://) ?[a-z][a-z0-9_-]*:[0-9]'
    rerun: true
    advice: Re-run the job. If it fails again, check the spelling of the host and the runner's DNS.
    examples:
      - "fatal: unable to access 'https://github.com/acme/widgets/': Could not resolve host: github.com"
      - "socket.gaierror: [Errno -3] Temporary failure in name resolution"
      - "Error: getaddrinfo EAI_AGAIN packages.acme.dev"
      - "Could not transfer artifact acme:lib:pom:2.1 from/to releases (https://packages.acme.dev/m2): Unknown host packages.acme.dev"
      - "ServiceUnavailable: 503 DNS resolution failed for storage.acme.dev:443"
      - "dial tcp: lookup images.acme.dev on 127.0.0.53:53: server misbehaving"
    counter_examples:
      - 'psycopg.OperationalError: could not translate host name "db" to address: Temporary failure in name resolution'
      - "Error: getaddrinfo ENOTFOUND api.example.com"
      - "curl: (6) Could not resolve host: nowhere.invalid"
      - "Could not resolve './widgets.js' from src/index.js"

  - id: github-service-failure
    summary: One of GitHub's own services failed
    patterns:
      - 'Failed to (CreateArtifact|FinalizeArtifact|ListArtifacts|GetSignedArtifactURL): (Unable to make request|Failed to make request after)'
      - 'Unable to download (and extract )?artifact.*(download failed after|ECONNRESET|ETIMEDOUT|timeout)'
      - '(Artifact|Cache) service responded with 5[0-9][0-9]'
      - 'Upload progress stalled|Blob storage chunk did not respond'
      - 'Failed to (download archive ''https://[^ ]+'' after|resolve action download info)'
      - 'Our services aren''t available right now'
      - 'We couldn''t respond to your request in time|No server is currently available to service your request'
      - 'HTTP 5[0-9][0-9].* \(https://(api|uploads)\.github\.com/'
      - 'gh: .*\(HTTP 5[0-9][0-9]\)'
      - 'Request timeout: /'
    unless:
      - '404 \(Not Found\)|Unable to resolve action'
    rerun: true
    advice: Re-run the job, and check GitHub's status page if it happens again.
    examples:
      - "Failed to CreateArtifact: Unable to make request: ETIMEDOUT"
      - "Unable to download artifact(s): Unable to download and extract artifact: Artifact download failed after 5 retries."
      - "HTTP 502: Bad Gateway (https://api.github.com/graphql)"
    counter_examples:
      - "Unable to download artifact(s): Artifact not found for name: wheels"
      - "Failed to CreateArtifact: Received non-retryable error: Failed request: (409) Conflict: an artifact with this name already exists on the workflow run"

  - id: remote-server-error
    summary: An outside server answered with an error of its own
    patterns:
      - '5[0-9][0-9] Server Error.* for url: https://'
      - '[Ss]erver error [''(]5[0-9][0-9] [A-Za-z -]*['')] for url [''(]https://'
      - 'HfHubHTTPError: 5[0-9][0-9] '
      - 'too many 5[0-9][0-9] error responses'
      - '5[0-9][0-9], message=''[A-Za-z -]*'', url=(URL\()?''https://'
      - '(requested URL returned error|Unexpected HTTP response|Response status code does not indicate success): 5(0[0234]|2[0-9])'
      - 'ERROR 50[0234]: (Internal Server|Bad Gateway|Service|Gateway)'
      - 'server returned error: HTTP/[0-9.]+ 5[0-9][0-9]'
      - '(HTTP error|Received status code|GET returned|received unexpected HTTP status:) 5[0-9][0-9]\b'
      - 'HTTP 5[0-9][0-9] [A-Z -]+ for url <'
      - 'npm (ERR!|error) (code E5[0-9][0-9]|5[0-9][0-9] )|ERR_PNPM_FETCH_5[0-9][0-9]'
      - 'https?://[^ ]+\.[^ ]+ +(failed: |Request failed \\?")?5[0-9][0-9] +(Internal Server Error|Bad Gateway|Service (Temporarily )?Unavailable|Gateway Time)'
      - 'Import ''https://[^ ]+'' failed: 5[0-9][0-9]'
      - 'unexpected (HTTP )?status( code| from [A-Z]+ request to)?:? (https://[^ ]+ )?50[0234] (Internal|Bad|Service|Gateway)'
      - 'Could not transfer (artifact|metadata) .*(status code: 5|status: 5|Return code is: 5|: 50[0234] )'
      - 'Server returned HTTP response code: 5[0-9][0-9] for URL: https://'
      - 'failed to get successful HTTP response from .*got 5[0-9][0-9]'
      - 'remote: (Internal Server Error|fatal error in commit_refs)'
      - 'An error occurred \((InternalError|ServiceUnavailable|RequestTimeout|50[0234])\) when calling'
    unless: *own-server
    rerun: true
    advice: *advice
    examples:
      - "requests.exceptions.HTTPError: 504 Server Error: Gateway Time-out for url: https://huggingface.co/api/datasets/acme/speech"
      - "httpx.HTTPStatusError: Server error '502 Bad Gateway' for url 'https://files.acme.dev/weights.bin'"
      - "Caused by: HTTP status server error (503 Service Unavailable) for url (https://packages.acme.dev/simple/widgets/)"
      - "curl: (22) The requested URL returned error: 503"
      - "Error response from daemon: received unexpected HTTP status: 504 Gateway Time-out"
      - "CondaHTTPError: HTTP 502 BAD GATEWAY for url <https://packages.acme.dev/linux-64/repodata.json>"
      - "go: acme.dev/lib@v1.2.0: reading https://packages.acme.dev/acme.dev/lib/@v/v1.2.0.zip: 502 Bad Gateway"
    counter_examples:
      - "requests.exceptions.HTTPError: 500 Server Error: Internal Server Error for url: http://127.0.0.1:8000/generate"
      - "httpx.HTTPStatusError: Server error '503 Service Unavailable' for url 'https://testserver/health'"
      - "AssertionError: expected status code 200, got 502"
      - "curl: (22) The requested URL returned error: 404"

  - id: connection-failed
    summary: A connection to an outside host failed or timed out
    patterns:
      - 'HTTPS?ConnectionPool\(host=\\?''[a-z0-9.-]+\.[a-z]+\\?'', port=(443|80)\): (Read timed out|Max retries exceeded)'
      - 'Cannot connect to host [a-z0-9.-]+\.[a-z]+:443'
      - '(Could not connect to the|Connect timeout on|Read timeout on) endpoint URL: "https://'
      - 'Failed to connect to [a-z0-9.-]+\.[a-z]+ port (443|80)'
      - 'unable to access ''https://[^ ]+'': (Recv failure|Send failure|Empty reply from server|Operation timed out|Connection timed out|SSL connection timeout|OpenSSL SSL_(read|connect))'
      - 'Downloading from https://[^ ]+ failed: timeout'
      - 'connect to host [a-z0-9.-]+\.[a-z]+ port [0-9]+: (Connection|Operation) timed out'
      - 'dial tcp [^ ]+:443: (i/o timeout|connect: |connectex: )'
      - '(read|write) tcp [^ ]+:443: (read: |write: |wsarecv: |i/o timeout)'
      - 'net/http: (TLS handshake timeout|request canceled while waiting for connection)'
      - '(Get|Head|Post|Put) "https://[^"]+": (EOF|unexpected EOF|context deadline exceeded|net/http: timeout)'
      - 'connect (ETIMEDOUT|ENETUNREACH|EHOSTUNREACH|ECONNREFUSED) [0-9a-f.:]+:443\b'
      - 'npm (ERR!|error) (code (ECONNRESET|ETIMEDOUT|EAI_AGAIN|ERR_SOCKET_TIMEOUT|EIDLETIMEOUT)|network )'
      - 'request to https://[^ ]+ failed, reason: |https://[^ ]+: ESOCKETTIMEDOUT|ERR_PNPM_META_FETCH_FAIL'
      - 'Client network socket disconnected before secure TLS connection'
      - 'Connect Timeout Error \(attempted address(es)?: [^ ]+:443'
      - 'HTTP 000 CONNECTION FAILED'
      - '(error sending request|operation timed out) for url \(https://'
      - 'Failed to download distribution due to network timeout'
      - 'Could not transfer (artifact|metadata) .*(timed out|Connection reset|Premature end|failed to respond|Network is unreachable|Remote host terminated)'
      - 'Connect to [a-z0-9.-]+\.[a-z]+:443 .*failed: '
      - 'Error downloading \[.*(timed out|Connection reset|Premature EOF|Unknown host)'
      - 'Failed to fetch https?://.*(Connection (failed|timed out)|Could not connect|Unable to connect|Cannot initiate|Error reading from server)'
      - '(Could not connect to|Cannot initiate the connection to) [a-z0-9.-]+\.[a-z]+:(80|443) \('
      - 'Cannot download repomd\.xml|No more mirrors to try|temporary error \(try again later\)'
      - 'urlopen error (\[Errno (101|110|113|60)\]|\[WinError 10060\]|_ssl\.c:[0-9]+: The handshake operation timed out)'
      - 'Unable to establish SSL connection'
    unless: *own-server
    rerun: true
    advice: *advice
    examples:
      - "requests.exceptions.ReadTimeout: HTTPSConnectionPool(host='files.acme.dev', port=443): Read timed out. (read timeout=15)"
      - "fatal: unable to access 'https://github.com/acme/widgets/': Failed to connect to github.com port 443 after 130211 ms: Connection timed out"
      - 'Error response from daemon: Get "https://images.acme.dev/v2/": net/http: TLS handshake timeout'
      - "read tcp 10.0.0.4:40112->203.0.113.9:443: read: connection reset by peer"
      - "npm error code ECONNRESET"
      - "Caused by: error sending request for url (https://packages.acme.dev/simple/widgets/)"
    counter_examples:
      - "requests.exceptions.ConnectionError: HTTPConnectionPool(host='localhost', port=8000): Max retries exceeded with url: /health"
      - "ConnectionRefusedError: [Errno 111] Connection refused"
      - "Error: connect ECONNREFUSED ::1:5432"
      - 'Post "https://webhook.apps.svc:443/check": dial tcp 10.96.0.7:443: connect: connection refused'
      - "java.net.SocketException: Connection reset"
      - "Failed: Timeout >300.0s"
      - "Could not transfer artifact acme:lib:pom:2.1 from/to maven-default-http-blocker (http://0.0.0.0/): Blocked mirror for repositories: [acme]"

  - id: git-transfer-broken
    summary: A Git transfer broke off
    patterns:
      - 'RPC failed; (curl (18|28|35|52|55|56|92)|HTTP (408|5[0-9][0-9]))'
      - 'fatal: early EOF|fetch-pack: unexpected disconnect|error: [0-9]+ bytes of body are still expected'
      - 'Connection to (github|gitlab)\.com closed by remote host'
    unless:
      - &loopback '\b(localhost|127\.0\.0\.1|0\.0\.0\.0|testserver)\b|\[::1\]'
      - 'RPC failed; HTTP 4(0[0-4]|1[0-9])|bad object|repository corruption'
    rerun: true
    advice: Re-run the job. A shallow or partial clone makes this rarer.
    examples:
      - "error: RPC failed; curl 92 HTTP/2 stream 5 was not closed cleanly: CANCEL (err 8)"
      - "error: 3112 bytes of body are still expected"
    counter_examples:
      - "error: RPC failed; HTTP 413 curl 22 The requested URL returned error: 413\nfatal: the remote end hung up unexpectedly"
      - "fatal: early EOF\nfatal: clone of 'http://localhost:3000/a.git' failed"
      - "remote: aborting due to possible repository corruption on the remote side.\nfatal: early EOF"

  # Only with a download tool or an address: the certificates among a project's test files expire too.
  - id: certificate-expired
    summary: An outside server's certificate has expired
    patterns:
      - '(https://[a-z0-9-]+\.|host=\\?''[a-z0-9-]+\.|curl: \(60\) |urlopen error ).*certificate (has expired|is not yet valid)'
      - '(Error downloading|Download from|Could not transfer|Could not (GET|HEAD)) .*(PKIX path validation failed: .*validity check failed|CertificateExpiredException)'
      - '(npm (ERR!|error) code|YN0001: .*) CERT_HAS_EXPIRED'
      - 'Failed to fetch https://.*chain uses expired certificate'
      # wget, built with GnuTLS and with OpenSSL.
      - 'ERROR: The certificate of [^ ]+ has expired|^Issued certificate has expired'
    unless:
      - *loopback
      - 'badssl\.com|\.(test|invalid|local|svc)([''/:]|’|$)'
    rerun: false
    advice: The server's owner must renew it, unless the runner's clock or root certificates are out of date. Until then, use a mirror.
    examples:
      - "curl: (60) SSL certificate problem: certificate has expired"
      - 'Get "https://images.acme.dev/v2/": tls: failed to verify certificate: x509: certificate has expired or is not yet valid'
      - "java.io.IOException: Error downloading [https://files.acme.dev/a.tar.gz] to /tmp/a.tar.gz: PKIX path validation failed: java.security.cert.CertPathValidatorException: validity check failed"
      - "npm error code CERT_HAS_EXPIRED"
      - "ERROR: The certificate of ‘files.acme.dev’ has expired."
      - "Issued certificate has expired."
    counter_examples:
      - "ERROR: The certificate of ‘localhost’ has expired."
      - "ssl.SSLCertVerificationError: [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: certificate has expired (_ssl.c:1006)"
      - 'Get "https://127.0.0.1:8443/": tls: failed to verify certificate: x509: certificate has expired or is not yet valid'
      - "curl: (60) SSL certificate problem: self-signed certificate"

  - id: transfer-broken
    summary: A download broke off or arrived damaged
    patterns:
      - 'curl: \((18|35|55|56|92)\) '
      - 'GnuTLS recv error|gnutls_handshake\(\) failed|SSL_ERROR_SYSCALL'
      - 'Error in the HTTP2 framing layer|HTTP/2 stream [0-9]+ was not closed cleanly'
      - '\[(7|18|28|35|55|56|92)\] (Timeout was reached|Failure when receiving|SSL connect error|Couldn''t connect to server|Transferred a partial|Failed sending|Stream error)'
      - '(Download error|Curl error) \((7|18|28|35|56|92)\)'
      - 'stream error: stream ID [0-9]+; INTERNAL_ERROR'
      - 'Connection broken: (IncompleteRead\([1-9][0-9]* bytes read, [0-9]+ more expected|ConnectionResetError)'
      - 'peer closed connection without sending complete message body \(received'
      - 'ContentTooShortError: |Download failed because not enough bytes were received|error: incomplete-download'
      - 'Consistency check failed: file should be of size'
      - 'CAS service error : .*(Request failed after|Reqwest)'
      - 'Hash Sum mismatch|Mirror sync in progress'
      - 'failed to copy: (httpReadSeeker: failed open|read tcp|unexpected EOF)|error pulling image configuration'
    unless: *own-server
    rerun: true
    advice: *advice
    examples:
      - "curl: (56) Recv failure: Connection reset by peer"
      - "urllib3.exceptions.ProtocolError: ('Connection broken: IncompleteRead(5242880 bytes read, 94371840 more expected)', IncompleteRead(5242880 bytes read, 94371840 more expected))"
      - "OSError: Consistency check failed: file should be of size 4976698672 but has size 1048576 (model.safetensors)."
      - "E: Failed to fetch http://packages.acme.dev/dists/stable/Packages.gz  Hash Sum mismatch"
    counter_examples:
      - "curl: (7) Failed to connect to localhost port 8080 after 0 ms: Connection refused"
      - "ERROR: THESE PACKAGES DO NOT MATCH THE HASHES FROM THE REQUIREMENTS FILE."

  - id: hub-unreachable
    summary: The Hugging Face Hub could not be reached
    patterns:
      - 'We couldn''t connect to ''https://huggingface\.co'
      - 'An error happened while trying to locate the files? on the Hub'
      - 'An error occurred while downloading using `hf_transfer`'
      - 'ConnectionError: Couldn''t reach (https://|''[^ ]+'' on the Hub|the Hugging Face Hub)'
    unless:
      # The job chose to be offline, and its cache lacks the file.
      - 'outgoing traffic has been disabled|OfflineModeIsEnabled|[Oo]ffline mode is enabled'
    weak: true
    rerun: true
    advice: Re-run the job. Caching the Hub's files between jobs makes this rarer.
    examples:
      - "OSError: We couldn't connect to 'https://huggingface.co' to load the files, and couldn't find them in the cached files."
      - "ConnectionError: Couldn't reach 'acme/speech' on the Hub (ReadTimeout)"
    counter_examples:
      - |-
        LocalEntryNotFoundError: Cannot find the requested files in the disk cache and outgoing traffic has been disabled.
        OSError: We couldn't connect to 'https://huggingface.co' to load the files, and couldn't find them in the cached files.

  - id: request-failed
    summary: A request failed on its way, to a host that the error does not name
    patterns:
      - 'HTTP Error (50[234]|52[0-9]): '
      - 'urlopen error (\[Errno (104|54)\]|timed out|EOF occurred|\[SSL: UNEXPECTED_EOF)'
      - 'Connection aborted\.'', ConnectionResetError'
      - 'SSLEOFError: |SSLError: \[SSL: DECRYPTION_FAILED_OR_BAD_RECORD_MAC'
      - '(httpx|httpcore)[0-9]?\.ConnectError: \[Errno (-2|101)\]'
      # Only a TLS socket words it so, and a job's own servers seldom use TLS.
      - '(httpx|httpcore)\.(Read|Write|Connect)Timeout: .*The (read|write|handshake) operation timed out'
      - 'curl: \(28\) '
      - '\[error\](read ECONNRESET|socket hang up)$|status_string: "(Timeout was reached|Couldn.t connect to server|SSL connect error)"'
      - 'Could not (GET|HEAD) ''https://'
      - 'Timeout awaiting ''(request|connect|lookup|socket|response)'' for [0-9]+ms'
      - 'Unable to load the service index for source https://'
    unless:
      - '\b(localhost|127\.0\.0\.1|0\.0\.0\.0|testserver|example\.(com|org|net))\b|\[::1\]'
      - 'status code 4[0-9][0-9]|success: 4[0-9][0-9]|PKIX path'
    weak: true
    rerun: true
    advice: A re-run can help. If the request goes to a server that the job starts itself, look for why that server failed.
    examples:
      - "urllib.error.HTTPError: HTTP Error 503: Service Unavailable"
      - "requests.exceptions.ConnectionError: ('Connection aborted.', ConnectionResetError(104, 'Connection reset by peer'))"
      - "curl: (28) Operation timed out after 300000 milliseconds with 0 bytes received"
    counter_examples:
      - "urllib.error.HTTPError: HTTP Error 404: Not Found"
      - "urllib.error.HTTPError: HTTP Error 500: Internal Server Error"
      - "Could not GET 'https://packages.acme.dev/lib-2.1.pom'. Received status code 403 from server: Forbidden"

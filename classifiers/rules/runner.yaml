# The machine, its agent or its container daemon failed. A transfer that fails belongs in network.yaml.
cause: runner
verdict: infra
unless:
  # A test that checks for this wording.
  - 'assert [''"].*[''"] (not )?in |Regex pattern did not match|DID NOT RAISE'
  - 'AssertionError: [''"].*[''"] (!=|not found in|does not match) |Expected (substring|pattern): '
rules:
  - id: runner-lost
    summary: The runner went away during the job
    patterns:
      - 'lost communication with the server'
      - 'The runner has received a shutdown signal'
      - 'Operating system is shutting down for computer'
      - 'We stopped hearing from agent'
      - 'Exited with status -1 \(agent lost\)'
      - 'Job failed \(system failure\)'
      - 'CANCELLED AT [^ ]+ DUE TO (NODE FAILURE|PREEMPTION)'
      - 'workflow\.support\.steps\.AgentOfflineException: '
      # Jenkins, when its connection to the agent closes. Later steps then find no workspace.
      - 'hudson\.remoting\.(ChannelClosedException|RequestAbortedException|Channel\$OrderlyShutdown)'
      - 'Agent went offline during the build|^ERROR: Connection was broken'
      - '^ERROR: Step .* failed: no workspace for '
    rerun: true
    advice: >-
      Re-run the job. If it stops at the same point again, it is probably starving the machine of memory or CPU.
    examples:
      - "The self-hosted runner: gpu-07 lost communication with the server. Verify the machine is running and has a healthy network connection."
      - "The hosted runner lost communication with the server."
      - "org.jenkinsci.plugins.workflow.support.steps.AgentOfflineException: Unable to create live FilePath for gpu-07"
      - "hudson.remoting.ChannelClosedException: Remote call on gpu-07 failed. The channel is closing down or has closed down"
      - "ERROR: Step ‘Archive the artifacts’ failed: no workspace for wheels #12"
      - "The runner has received a shutdown signal. This can happen when the runner service is stopped, or a manually started runner is canceled."
    counter_examples:
      - "The operation was canceled."
      - "The job running on runner gpu-07 has exceeded the maximum execution time of 360 minutes."
      - "Canceling since a higher priority waiting request for ci-main exists"

  - id: runner-not-started
    summary: GitHub could not run the job
    patterns:
      - 'The job was not acquired by Runner'
      - 'GitHub Actions has encountered an internal error'
      - 'The hosted runner encountered an error while running your job'
      - 'An error occurred while provisioning resources'
      - 'The job was not started because it repeatedly failed to be acquired'
    rerun: true
    advice: Re-run the job, and check GitHub's status page if it happens again.
    examples:
      - "The job was not acquired by Runner of type hosted even after multiple attempts"
      - "GitHub Actions has encountered an internal error when running your job."
    counter_examples:
      - "Waiting for a runner to pick up this job..."

  - id: runner-billing
    summary: GitHub did not start the job because of the account's billing
    patterns:
      - 'The job was not started because (recent account payments|your account is locked|an Actions budget)'
    rerun: false
    advice: An owner must mend the payment or raise the spending limit. A re-run cannot help until then.
    examples:
      - "The job was not started because recent account payments have failed or your spending limit needs to be increased."
    counter_examples:
      - "AssertionError: account payments have failed"

  - id: container-daemon
    summary: The runner's container daemon is down or broken
    patterns:
      - 'Cannot connect to the Docker daemon at|failed to connect to the docker API at'
      - 'permission denied while trying to connect to the [Dd]ocker (daemon|API)'
      - 'error during connect: .*(docker_engine|docker\.sock|docker daemon is not running)'
      - 'DockerException: Error while fetching server API version'
      - 'error waiting for container: (unexpected )?EOF'
      - 'failed to receive status: rpc error: code = Unavailable'
      - 'error creating overlay mount to|Error response from daemon: layer does not exist'
      - 'could not find an available, non-overlapping IPv4 address pool|all predefined address pools have been fully subnetted'
      - 'unable to apply cgroup configuration|ttrpc: closed'
    rerun: true
    advice: A re-run on another runner can help. On a self-hosted one, restart or prune the container daemon.
    examples:
      - "docker: Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?"
      - "ERROR: failed to receive status: rpc error: code = Unavailable desc = error reading from server: EOF"
    counter_examples:
      - 'docker: Error response from daemon: OCI runtime create failed: exec: "pytest": executable file not found in $PATH'

  - id: job-pod-failed
    summary: The job's Kubernetes pod did not start, or was taken away
    patterns:
      - '[Pp]od failed to come online'
      - 'is unhealthy with phase status (Pending|Unknown)'
      - 'Pod was terminated in response to imminent node shutdown'
      - 'error dialing backend: '
      - 'Failed to create pod sandbox'
      - 'error streaming command in container: .*(close 1006|unexpected EOF|connection reset)'
      - 'Pod got deleted unexpectedly'
      - 'Pod .*\b(EvictionByEvictionAPI|TerminationByKubelet|DeletionByTaintManager|PreemptionByScheduler)\b'
      - 'pods "[^"]*runner[^"]*-workflow" not found'
    unless:
      - 'InvalidImageName|manifest unknown'
    rerun: true
    advice: Re-run the job. If it happens again, check the cluster's capacity and the pod's events.
    examples:
      - "Error: pod failed to come online with error: Error: Pod gpu-runner-x7-workflow is unhealthy with phase status Failed"
      - "Error: Pod failed to come online with error: Error: Pod gpu-runner-x7-workflow is unhealthy with phase status Failed"
      - "Error: error streaming command in container: websocket: close 1006 (abnormal closure): unexpected EOF"
      - "Job execution failed: Pod got deleted unexpectedly"
    counter_examples:
      - "Executing the custom container implementation failed. Please contact your self hosted runner administrator."
      - "read: websocket: close 1006 (abnormal closure): unexpected EOF"
      - 'Error from server (NotFound): pods "web-0" not found'

  - id: simulator-did-not-boot
    summary: The simulator or emulator did not start
    patterns:
      - 'Unable to boot (the Simulator|device because|device due to)'
      - '(Timed out|Failed|Timeout) (waiting|trying) (for|to) (the )?([Ss]imulator to boot|boot simulator|emulator to boot)'
      - 'Timed out waiting [0-9]+ seconds for simulator to boot'
      - 'Simulator device failed to boot|launchd_sim may have crashed'
      - 'CoreSimulatorService connection (became invalid|interrupted)'
      - 'Timed out (waiting for AX loaded notification|while loading Accessibility)'
    rerun: true
    advice: Re-run the job. Booting the device in a step of its own, before the tests, makes this rarer.
    examples:
      - "Unable to boot the Simulator. launchd failed to respond."
      - "Error: Timeout waiting for emulator to boot."
    counter_examples:
      - "xcodebuild: error: Unable to find a destination matching the provided destination specifier:"
      - "Unable to boot device in current state: Booted"

  - id: package-manager-locked
    summary: Another process on the runner holds the package manager's lock
    patterns:
      - 'Could not get lock /var/(lib|cache)/'
      - 'dpkg was interrupted, you must manually run'
      - 'dpkg (frontend|database) (lock )?(is|was) locked by another process'
    rerun: true
    advice: >-
      A re-run usually helps. To wait for the lock instead, pass `-o DPkg::Lock::Timeout=300` to `apt-get`.
    examples:
      - "E: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 1840 (unattended-upgr)"
    counter_examples:
      - "E: Could not open lock file /var/lib/dpkg/lock-frontend - open (13: Permission denied)"

  - id: runner-unhealthy
    summary: The runner's file system or workspace is in a bad state
    patterns:
      - '\[Errno 116\] Stale file handle|: Stale (NFS )?file handle'
      - 'Structure needs cleaning|\[Errno 107\] Transport endpoint is not connected: '
      - 'File was unable to be removed Error: E(ACCES|BUSY|PERM)'
      - 'System limit for number of file watchers reached|inotify (watch|instance) limit reached'
      - 'hdiutil: [a-z]+ failed - Resource busy'
    rerun: true
    advice: A re-run on another runner can help. A self-hosted one needs its workspace, mounts or limits put right.
    examples:
      - "OSError: [Errno 116] Stale file handle: '/mnt/models/config.json'"
      - "File was unable to be removed Error: EACCES: permission denied, unlink '/srv/runner/_work/app/app/build/out.o'"
      - "Error: ENOSPC: System limit for number of file watchers reached, watch '/srv/app/src'"
    counter_examples:
      - "bash: ./build.sh: Permission denied"
      - "OSError: [Errno 24] Too many open files"

cause: other
verdict: real
rules:
  # Alone, this is as often a deadlock in the code as a fault of the machine.
  - id: peer-stopped-answering
    summary: Another process of the job stopped answering
    patterns:
      - 'Watchdog caught collective operation timeout'
      - 'gloo/transport.*(Connection closed by peer|Connection reset by peer|Timed out waiting)'
      - 'socketProgress[A-Za-z]*: Connection closed by remote peer|Socket recv failed while polling for opId'
    weak: true
    advice: Look for an earlier error on another rank, or for ranks that call different collectives.
    examples:
      - "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE)"
      - "ncclInternalError: Internal check failed.\nLast error:\nSocket recv failed while polling for opId=0x7f10c40a11e0"
    counter_examples:
      - "ValueError: default process group has not been initialized"

# Prometheus alert rules. After a change, run: promtool test rules alerts.test.yml
groups:
  - name: heddle-agents
    rules:
      - alert: HeddleLosslessDrop
        expr: increase(heddle_card_lossless_drops_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Card {{ $labels.card }} dropped frames of a lossless priority
          action: Run heddle doctor there. PFC differs between the card and a neighbour, or headroom is too small.

      - alert: HeddlePfcWatchdog
        expr: increase(heddle_card_watchdog_events_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Card {{ $labels.card }} was paused for so long that it began to ignore pauses
          action: Look for a pause storm or a PFC deadlock.

      - alert: HeddleCardDown
        expr: heddle_card_up == 0 or heddle_card_link_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Card {{ $labels.card }} does not answer, or has lost a link
          action: Run heddle status there.

      # Of the QPs that a card sees, and of those that a node's schedulers hold.
      - alert: HeddleQpErrors
        expr: >
          increase(heddle_card_qp_errors_total[5m]) / clamp_min(max_over_time(heddle_card_flows[5m]), 1) > 0.001
          or
          increase(heddle_scheduler_qp_errors_total[5m]) / clamp_min(max_over_time(heddle_scheduler_qps[5m]), 1) > 0.001
        labels: {severity: warning}
        annotations:
          summary: Over 0.1% of the QPs on {{ $labels.instance }} failed in five minutes
          action: heddle flows names their processes and errors.

      # Every pool misses while it grows to its working size, which the wait passes over.
      - alert: HeddlePoolHitRateLow
        expr: >
          rate(heddle_scheduler_pool_hits_total[5m])
          / (rate(heddle_scheduler_pool_hits_total[5m]) + rate(heddle_scheduler_pool_misses_total[5m])) < 0.95
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Under 95% of the buffers on {{ $labels.instance }} come from registered memory
          action: Give its schedulers larger pools.

      - alert: HeddleCreditUseHigh
        expr: heddle_scheduler_credit_use_ratio > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A scheduler on {{ $labels.instance }} stays above 80% of its budget of bytes in flight
          action: Its receivers or its paths are slow, or the budget is too small.

      # Hints: a healthy fabric under a heavy load does these too. Page nobody for them.
      - alert: HeddleHeavyMarking
        expr: rate(heddle_card_marked_total[5m]) / rate(heddle_card_packets_total[5m]) > 0.15
        for: 5m
        labels: {severity: info}
        annotations:
          summary: Over 15% of the packets of card {{ $labels.card }} have a CE mark
          action: Look for an incast, or for ECN thresholds that are too low.

      - alert: HeddleManyCnps
        expr: rate(heddle_card_cnps_total[5m]) > 1000
        for: 5m
        labels: {severity: info}
        annotations:
          summary: Card {{ $labels.card }} sees over 1,000 CNPs a second
          action: Look for an incast, or for ECN thresholds that are too low.

  - name: heddle-control-plane
    rules:
      - alert: HeddleNodeSilent
        expr: max by (rack, node) (heddle_node_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} does not report to its controller
          action: Its cards still forward, with their last policy. Check its agent.

      - alert: HeddleRackSilent
        expr: max by (rack) (heddle_rack_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Rack {{ $labels.rack }} does not report to the orchestrator
          action: Its cards still forward, with their last policy. Check its controllers.

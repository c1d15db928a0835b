# Each alert has a series named "bad" for which it fires, and one named "fine", just on the other
# side of its threshold, for which it does not. A value is a minute.
rule_files: [alerts.yml]
tests:
  - name: one lossless drop fires at once, and old ones do not
    interval: 1m
    input_series:
      - {series: 'heddle_card_lossless_drops_total{card="bad"}', values: 0x4 1x20}
      - {series: 'heddle_card_lossless_drops_total{card="fine"}', values: 7x25}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddleLosslessDrop", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddleLosslessDrop", alertstate="firing", card="bad", severity="critical"}', value: 1}
      - expr: ALERTS{alertname="HeddleLosslessDrop", alertstate="firing"}
        eval_time: 15m
        exp_samples: []

  - name: one watchdog event fires at once, and an agent's restart does not
    interval: 1m
    input_series:
      - {series: 'heddle_card_watchdog_events_total{card="bad"}', values: 0x4 1x20}
      - {series: 'heddle_card_watchdog_events_total{card="fine"}', values: 3x3 0x20}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddlePfcWatchdog", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddlePfcWatchdog", alertstate="firing", card="bad", severity="critical"}', value: 1}
      - expr: ALERTS{alertname="HeddlePfcWatchdog", alertstate="firing"}
        eval_time: 15m
        exp_samples: []

  - name: a card or a link that stays down fires, and a flap does not
    interval: 1m
    input_series:
      - {series: 'heddle_card_up{card="bad"}', values: 0x5}
      - {series: 'heddle_card_link_up{card="bad", port="fabric"}', values: 1 1 0 0}
      - {series: 'heddle_card_up{card="fine"}', values: 1 1 1 0}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddleCardDown", alertstate="firing"}
        eval_time: 3m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddleCardDown", alertstate="firing", card="bad", severity="critical"}', value: 1}
          - {labels: 'ALERTS{alertname="HeddleCardDown", alertstate="firing", card="bad", port="fabric", severity="critical"}', value: 1}

  - name: QP errors are a share of the QPs
    interval: 1m
    input_series:
      - {series: 'heddle_card_qp_errors_total{card="bad"}', values: 0x4 11}
      - {series: 'heddle_card_flows{card="bad"}', values: 10000x5}
      - {series: 'heddle_card_qp_errors_total{card="fine"}', values: 0x4 7}
      - {series: 'heddle_card_flows{card="fine"}', values: 10000x5}
      - {series: 'heddle_scheduler_qp_errors_total{instance="bad"}', values: 0x4 1}
      - {series: 'heddle_scheduler_qps{instance="bad"}', values: 500x5}
      - {series: 'heddle_scheduler_qp_errors_total{instance="fine"}', values: 0x5}
      - {series: 'heddle_scheduler_qps{instance="fine"}', values: 0x5}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddleQpErrors", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddleQpErrors", alertstate="firing", card="bad", severity="warning"}', value: 1}
          - {labels: 'ALERTS{alertname="HeddleQpErrors", alertstate="firing", instance="bad", severity="warning"}', value: 1}

  - name: a pool that keeps missing fires, and one that is idle or warming up does not
    interval: 1m
    input_series:
      - {series: 'heddle_scheduler_pool_hits_total{instance="bad"}', values: 0+94x20}
      - {series: 'heddle_scheduler_pool_misses_total{instance="bad"}', values: 0+6x20}
      - {series: 'heddle_scheduler_pool_hits_total{instance="fine"}', values: 0+96x20}
      - {series: 'heddle_scheduler_pool_misses_total{instance="fine"}', values: 0+4x20}
      - {series: 'heddle_scheduler_pool_hits_total{instance="idle"}', values: 0x20}
      - {series: 'heddle_scheduler_pool_misses_total{instance="idle"}', values: 0x20}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddlePoolHitRateLow", alertstate="firing"}
        eval_time: 5m
        exp_samples: []
      - expr: ALERTS{alertname="HeddlePoolHitRateLow", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddlePoolHitRateLow", alertstate="firing", instance="bad", severity="warning"}', value: 1}

  - name: credit use must stay high
    interval: 1m
    input_series:
      - {series: 'heddle_scheduler_credit_use_ratio{instance="bad"}', values: 0.81x15}
      - {series: 'heddle_scheduler_credit_use_ratio{instance="fine"}', values: 0.79x15}
      - {series: 'heddle_scheduler_credit_use_ratio{instance="bursty"}', values: 1x7 0.5 1x7}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddleCreditUseHigh", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddleCreditUseHigh", alertstate="firing", instance="bad", severity="warning"}', value: 1}

  - name: marking is a hint
    interval: 1m
    input_series:
      - {series: 'heddle_card_marked_total{card="bad"}', values: 0+16x15}
      - {series: 'heddle_card_packets_total{card="bad"}', values: 0+100x15}
      - {series: 'heddle_card_marked_total{card="fine"}', values: 0+14x15}
      - {series: 'heddle_card_packets_total{card="fine"}', values: 0+100x15}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddleHeavyMarking", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddleHeavyMarking", alertstate="firing", card="bad", severity="info"}', value: 1}

  - name: CNPs are a hint
    interval: 1m
    input_series:
      - {series: 'heddle_card_cnps_total{card="bad"}', values: 0+61000x15}
      - {series: 'heddle_card_cnps_total{card="fine"}', values: 0+59000x15}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddleManyCnps", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddleManyCnps", alertstate="firing", card="bad", severity="info"}', value: 1}

  - name: a node is silent only if no controller hears it
    interval: 1m
    input_series:
      - {series: 'heddle_node_up{rack="r", node="bad", instance="a"}', values: 0x5}
      - {series: 'heddle_node_up{rack="r", node="fine", instance="a"}', values: 0x5}
      - {series: 'heddle_node_up{rack="r", node="fine", instance="b"}', values: 1x5}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddleNodeSilent", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddleNodeSilent", alertstate="firing", rack="r", node="bad", severity="warning"}', value: 1}

  - name: a rack is silent only if no orchestrator hears it
    interval: 1m
    input_series:
      - {series: 'heddle_rack_up{rack="bad", instance="a"}', values: 0x5}
      - {series: 'heddle_rack_up{rack="fine", instance="a"}', values: 0x5}
      - {series: 'heddle_rack_up{rack="fine", instance="b"}', values: 1x5}
    promql_expr_test:
      - expr: ALERTS{alertname="HeddleRackSilent", alertstate="firing"}
        eval_time: 5m
        exp_samples:
          - {labels: 'ALERTS{alertname="HeddleRackSilent", alertstate="firing", rack="bad", severity="warning"}', value: 1}

groups:
  - name: troupe
    rules:
      - alert: TroupeNodeDown
        expr: up{job="troupe"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. It has failed, or its crawl has ended."

      - alert: TroupeStalled
        expr: troupe_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has work due and makes no progress. Its /healthz says why."

      - alert: TroupeNoPermit
        expr: troupe_permitted == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach a majority of its cluster, so it does not fetch."

      - alert: TroupePartitionsLost
        expr: max(troupe_partitions_lost) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions have no live copy, so the crawl cannot finish. Start one of their nodes."

      - alert: TroupeNodeDead
        expr: max by (role) (troupe_nodes{health="dead", role!="worker"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The cluster has a {{ $labels.role }}. Start it again, or remove it with troupe forget."

      - alert: TroupeReplicationLags
        expr: troupe_replication_lag_bytes > 8e6
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The followers of {{ $labels.instance }} are {{ $value | humanize }}B behind."

      - alert: TroupeActorRestarts
        expr: increase(troupe_actor_restarts_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.actor }} of {{ $labels.instance }} has failed and restarted. The log has the cause."

      - alert: TroupeMostRequestsFail
        expr: sum(rate(troupe_fetch_failures_total[10m])) / sum(rate(troupe_fetches_total[10m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail. troupe status lists the failing hosts."

      - alert: TroupeUploadsFail
        expr: troupe_upload_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot upload, so its output waits on its disk. troupe status has the cause."

      - alert: TroupeDiskFilling
        expr: >
          troupe_disk_free_bytes < 2 * troupe_disk_min_free_bytes
          or predict_linear(troupe_disk_free_bytes[30m], 4 * 3600) < troupe_disk_min_free_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} is nearly full, or will be within four hours. Move its sealed files elsewhere or, with output.upload, set output.keep_uploaded = false."

      - alert: TroupeSlowDisk
        expr: histogram_quantile(0.9, rate(troupe_commit_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} take over a second."

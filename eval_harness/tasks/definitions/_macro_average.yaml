# Shared by the groups: the plain mean over their tasks, at each k that the tasks report.
aggregate_metric_list:
  - {metric: pass@1, weight_by_size: false}
  - {metric: pass@2, weight_by_size: false}
  - {metric: pass@4, weight_by_size: false}
  - {metric: pass@8, weight_by_size: false}
  - {metric: pass@16, weight_by_size: false}
  - {metric: pass@32, weight_by_size: false}
  - {metric: pass@64, weight_by_size: false}
  - {metric: pass@128, weight_by_size: false}
  - {metric: pass@256, weight_by_size: false}
  - {metric: pass@512, weight_by_size: false}
  - {metric: pass@1024, weight_by_size: false}

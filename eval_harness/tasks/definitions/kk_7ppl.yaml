task: sage_kk_7ppl
class: !function eval_harness.tasks.task.PassAtKTask

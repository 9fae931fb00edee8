task: sage_kk_6ppl
class: !function eval_harness.tasks.task.PassAtKTask

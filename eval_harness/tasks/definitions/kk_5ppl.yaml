task: sage_kk_5ppl
class: !function eval_harness.tasks.task.PassAtKTask

task: sage_kk_4ppl
class: !function eval_harness.tasks.task.PassAtKTask

task: sage_kk_2ppl
class: !function eval_harness.tasks.task.PassAtKTask

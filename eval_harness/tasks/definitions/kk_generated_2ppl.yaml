task: sage_kk_generated_2ppl
class: !function eval_harness.tasks.task.PassAtKTask

task: sage_kk_generated_8ppl
class: !function eval_harness.tasks.task.PassAtKTask

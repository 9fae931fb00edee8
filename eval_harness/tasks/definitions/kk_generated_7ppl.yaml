task: sage_kk_generated_7ppl
class: !function eval_harness.tasks.task.PassAtKTask

task: sage_aime
class: !function eval_harness.tasks.task.PassAtKTask

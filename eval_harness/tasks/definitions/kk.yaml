group: sage_kk
include: _macro_average.yaml
task:
  - sage_kk_2ppl
  - sage_kk_3ppl
  - sage_kk_4ppl
  - sage_kk_5ppl
  - sage_kk_6ppl
  - sage_kk_7ppl
  - sage_kk_8ppl

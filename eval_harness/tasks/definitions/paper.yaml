group: sage_paper
include: _macro_average.yaml
task:
  - sage_aime
  - sage_amc23
  - sage_math500

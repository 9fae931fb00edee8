extends: maxrl
sage.advantage: pass-at-k
sage.advantage_k: 4

name: rbfpde
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint .ci/constraints.txt
      - --editable .[dev]

# Earmark's dependencies, at the versions in envs/requirements.txt.
name: earmark
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - archi==3.8.10.1
      - array-api-compat==1.16.0
      - av==19.2.0
      - cryptography==51.0.1
      - fastexcel==0.22.0
      - grimp==3.21
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - onnxscript==0.7.2
      - platformdirs==4.16.0
      - polars==2.2.0
      - pooch==1.9.0
      - pqcrypto==1.0.0
      - pydantic==2.14.4
      - pymerkle==7.0.0
      - pyyaml==6.0.5
      - safetensors==0.8.0
      - scipy==1.17.1
      - snakemake==9.27.2
      - snakemake-executor-plugin-slurm==2.8.0
      - soundfile==0.14.0
      - tabulate==0.10.0
      - torch==2.14.1
      - torchaudio==2.11.1
      - tqdm==4.70.2
      - typer==0.35.0

# micromamba create -f environment.yml && micromamba run -n gibbsfield snakemake --cores all
name: gibbsfield
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - biopython>=1.84
  - llvmlite>=0.45
  - matplotlib-base>=3.9
  - netcdf4>=1.7.2
  - numba>=0.62
  - numpy>=2.0
  - openpyxl>=3.1
  - opt_einsum>=3.3
  - packaging>=24.1
  - pandas>=2.2.3
  - pillow>=10.1
  - pydantic>=2.11
  - pyyaml>=6.0.1
  - rasterio>=1.4.4
  - rich>=13.8
  - scipy>=1.15
  - seaborn-base>=0.13.2
  - tifffile>=2024.8.30
  - typer>=0.16
  - xarray>=2025.7.1
  - pip
  - pip:
      # conda-forge has no Snakemake.
      - snakemake>=9.22
      - snakemake-executor-plugin-slurm>=2.1
      - snakemake-interface-logger-plugins>=2.0
      - -e .

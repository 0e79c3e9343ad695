#!/bin/sh
#SBATCH --ntasks=2
#SBATCH --time=5
firn run -o "$1" -- srun ./mandelbrot

! Marks two phases with MPI_Pcontrol, through the binding that HEADER, MODULE or F08 chooses.
program phases
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if defined(HEADER)
  include 'mpif.h'
#endif
  integer :: error
  call MPI_Init(error)
  call MPI_Pcontrol(3)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Pcontrol(-4)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program

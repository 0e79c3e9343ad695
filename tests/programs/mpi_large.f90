! A call of mpi_f08 with a large count. It declares the procedure itself, as the library's module may be
! another compiler's.
program large
    implicit none
    include 'mpif.h'
    interface
        subroutine mpi_allreduce_c_f08ts(out, in, count, type, operation, communicator, code)
            type(*), dimension(..) :: out, in
            integer(8) :: count
            integer :: type, operation, communicator, code
        end subroutine
    end interface
    real(8) :: out(5) = 1, in(5)
    integer :: code
    call MPI_Init(code)
    call mpi_allreduce_c_f08ts(out, in, 5_8, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, code)
    call MPI_Finalize(code)
end program

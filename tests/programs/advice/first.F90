! Programs with one planted fault each, beside which the rules were written.
module first
  implicit none
  integer :: percent = 100
contains
  subroutine relax(to, from, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: to(n, n)
    real(8), intent(in) :: from(n, n)
    integer :: i, j
#ifdef CURED
    do j = 2, n - 1
      do i = 2, n - 1
#else
    do i = 2, n - 1
      do j = 2, n - 1
#endif
        to(i, j) = 0.25d0 * (from(i - 1, j) + from(i + 1, j) + from(i, j - 1) + from(i, j + 1))
      end do
    end do
  end subroutine

  real(8) function rows()
    integer, parameter :: n = 2000
    real(8), allocatable :: a(:, :), b(:, :)
    integer :: turn
    allocate (a(n, n), b(n, n), source=1d0)
    do turn = 0, 24 * percent / 100
      call relax(a, b, n)
      call relax(b, a, n)
    end do
    rows = a(5, 5)
  end function

  ! The cure lies in the library that it is linked with.
  real(8) function products()
    integer, parameter :: n = 400
    real(8), allocatable :: a(:, :), b(:, :), c(:, :)
    integer :: turn
    allocate (a(n, n), b(n, n), c(n, n), source=1d0)
    do turn = 0, 40 * percent / 100
      call dgemm('N', 'N', n, n, n, 1d0, a, n, b, n, 0d0, c, n)
    end do
    products = c(5, 5)
  end function

  subroutine filter(signals, length, count)
    integer, intent(in) :: length, count
    real(8), intent(inout) :: signals(length, count)
    integer :: i, j
#ifdef CURED
    real(8) :: last(4)
    do j = 1, count, 4
      last = signals(1, j:j + 3)
      do i = 2, length
        last = 0.5d0 * last + 0.5d0 * signals(i, j:j + 3)
        signals(i, j:j + 3) = last
      end do
    end do
#else
    do j = 1, count
      do i = 2, length
        signals(i, j) = 0.5d0 * signals(i - 1, j) + 0.5d0 * signals(i, j)
      end do
    end do
#endif
  end subroutine

  real(8) function filters()
    real(8) :: signals(1000, 4)
    integer :: turn
    signals = 1
    do turn = 0, 1500 * percent
      call filter(signals, 1000, 4)
    end do
    filters = signals(5, 2)
  end function
end module

program main
  use first
  implicit none
  character(32) :: word
  call get_command_argument(2, word)
  if (word /= '') read (word, *) percent
  call get_command_argument(1, word)
  select case (word)
  case ('rows'); print *, rows()
  case ('products'); print *, products()
  case ('filters'); print *, filters()
  case default; stop 2
  end select
end program

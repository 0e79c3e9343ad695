! Programs with one planted fault each, which were written after the rules.
module later
  implicit none
  integer, parameter :: n = 1000
  integer :: percent = 100
contains
  subroutine primitives(density, mx, my, energy, u, v, e)
    real(8), intent(in) :: density(n), mx(n), my(n), energy(n)
    real(8), intent(out) :: u(n), v(n), e(n)
    integer :: i
    do i = 1, n
#ifdef CURED
      e(i) = 1 / density(i)
      u(i) = mx(i) * e(i)
      v(i) = my(i) * e(i)
      e(i) = energy(i) * e(i)
#else
      u(i) = mx(i) / density(i)
      v(i) = my(i) / density(i)
      e(i) = energy(i) / density(i)
#endif
    end do
  end subroutine

  real(8) function gas()
    real(8) :: state(n, 7)
    integer :: turn
    state = 1.5d0
    do turn = 0, 6000 * percent
      call primitives(state(:, 1), state(:, 2), state(:, 3), state(:, 4), state(:, 5), state(:, 6), state(:, 7))
    end do
    gas = state(5, 5)
  end function

  subroutine advect(to, from, speed)
    real(4), intent(out) :: to(n)
    real(4), intent(in) :: from(n), speed(n)
    integer :: i
    do i = 3, n - 2
      to(i) = from(i) - speed(i) * (0.66 * (from(i + 1) - from(i - 1)) - 0.08 * (from(i + 2) - from(i - 2)))
    end do
  end subroutine

  ! Its two cures lie in the flags.
  real(8) function advection(turns)
    integer, intent(in) :: turns
    real(4) :: a(n), b(n), speed(n)
    integer :: turn
    a = 1
    b = 1
    speed = 0.1
    do turn = 0, turns * percent
      call advect(b, a, speed)
    end do
    advection = b(9)
  end function

  subroutine react(rates, temperatures)
    real(8), intent(out) :: rates(n)
    real(8), intent(in) :: temperatures(n)
    integer :: i
    do i = 1, n
      rates(i) = exp(-temperatures(i)) * sin(temperatures(i))
    end do
  end subroutine

  ! gfortran calls the vector versions when it vectorises.
  real(8) function chemistry()
    real(8) :: rates(n), temperatures(n)
    integer :: turn
    call random_number(temperatures)
    do turn = 0, 800 * percent
      call react(rates, temperatures)
    end do
    chemistry = rates(5)
  end function
end module

program main
  use later
  implicit none
  character(32) :: word
  call get_command_argument(2, word)
  if (word /= '') read (word, *) percent
  call get_command_argument(1, word)
  select case (word)
  case ('gas'); print *, gas()
  case ('advection'); print *, advection(30000)
  case ('debugging'); print *, advection(3000)
  case ('chemistry'); print *, chemistry()
  case default; stop 2
  end select
end program

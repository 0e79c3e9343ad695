! The split of split.c, in a module. Build it without inlining or tail calls.
module solver
  use iso_c_binding
  implicit none
  integer, parameter :: turns = 50000, wall_clock = 1, cpu_clock = 3
  interface
    integer(c_int) function clock_gettime(clock, time) bind(c)
      import
      integer(c_int), value :: clock
      integer(c_long) :: time(2)
    end function
  end interface
contains
  real(8) function seconds_on(clock)
    integer(c_int), value :: clock
    integer(c_long) :: time(2)
    if (clock_gettime(clock, time) /= 0) error stop
    seconds_on = time(1) + time(2) * 1d-9
  end function

  ! As in burn.h: the end by the CPU clock, and the earliest end by the wall clock.
  logical function has_time_left(budget)
    real(8) :: budget(2), now
    now = seconds_on(wall_clock)
    if (now >= budget(2)) budget(2) = now + budget(1) - seconds_on(cpu_clock)
    has_time_left = now < budget(2)
  end function

  subroutine alpha(whole, x)
    real(8) :: whole, x, budget(2)
    integer :: i
    budget = [seconds_on(cpu_clock) + whole * 0.3d0, 0d0]
    do while (has_time_left(budget)); do i = 1, turns; x = x * 0.5d0 + 1; end do; end do ! alpha-first
    budget = [seconds_on(cpu_clock) + whole * 0.2d0, 0d0]
    do while (has_time_left(budget)); do i = 1, turns; x = x * 0.6d0 + 2; end do; end do ! alpha-second
  end subroutine

  subroutine beta(seconds, x)
    real(8) :: seconds, x, budget(2)
    integer :: i
    budget = [seconds_on(cpu_clock) + seconds, 0d0]
    do while (has_time_left(budget)); do i = 1, turns; x = x * 0.7d0 + 3; end do; end do ! beta-only
  end subroutine

  subroutine left(whole, x)
    real(8) :: whole, x
    call beta(whole * 0.2d0, x)
  end subroutine

  subroutine right(whole, x)
    real(8) :: whole, x
    call beta(whole * 0.1d0, x)
  end subroutine

  subroutine host(whole, x)
    real(8) :: whole, x, budget(2)
    integer :: i
    budget = [seconds_on(cpu_clock) + whole * 0.2d0, 0d0]
    do while (has_time_left(budget)); do i = 1, turns; x = x * 0.8d0 + 4; end do; end do ! host-only
  end subroutine

  subroutine work(whole)
    real(8) :: whole, x
    x = 0
    call alpha(whole, x)
    call left(whole, x)
    call right(whole, x)
    call host(whole, x)
    if (x < 0) print *, x
  end subroutine
end module

program split
  use solver
  !$omp parallel num_threads(2)
  call work(1.2d0)
  !$omp end parallel
end program

! Heat spreads round a ring, of which each rank has a stretch. They trade wide margins, so they meet
! seldom enough to get on where they must share a core.
program heat
  use mpi
  implicit none
  integer, parameter :: cells = 100000, margin = 20000, rounds = 100, sweeps = 200
  real(8) :: t(1 - margin:cells + margin), own, total
  integer :: rank, ranks, left, right, round, sweep, i, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  t = [(modulo(i * (rank + 7), 1009), i = 1 - margin, cells + margin)]
  do round = 1, rounds
    call trade(t(1:margin), left, t(cells + 1:), right)
    call trade(t(cells - margin + 1:cells), right, t(:0), left)
    do sweep = 1, sweeps
      t(2 - margin:cells + margin - 1) = (t(:cells + margin - 2) + t(3 - margin:)) / 2
    end do
    own = sum(t(1:cells)**2)
    call MPI_Allreduce(own, total, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, error)
    if (rank == 0) print *, round, total
  end do
  call meet_outside_mpi()
  call MPI_Finalize(error)

contains

  subroutine trade(sent, to, received, from)
    real(8), intent(in) :: sent(margin)
    real(8), intent(out) :: received(margin)
    integer, intent(in) :: to, from
    call MPI_Sendrecv(sent, margin, MPI_REAL8, to, 0, received, margin, MPI_REAL8, from, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end subroutine

  ! Keeps MPICH 4.0 from hanging in MPI_Finalize, as settle() in tests/e2e/mpi_programs.py explains.
  subroutine meet_outside_mpi()
    use iso_c_binding, only: c_int
    interface
      subroutine usleep(microseconds) bind(c)
        import c_int
        integer(c_int), value :: microseconds
      end subroutine
    end interface
    character(16) :: name
    logical :: is_there
    integer :: unit, other

    write (name, "('done-', i0)") rank
    open (newunit=unit, file=name)
    close (unit)
    do other = 0, ranks - 1
      write (name, "('done-', i0)") other
      do
        inquire (file=name, exist=is_there)
        if (is_there) exit
        call usleep(1000)
      end do
    end do
  end subroutine
end program

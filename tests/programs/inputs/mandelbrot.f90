! Counts the iterations for ever closer views of the Mandelbrot set.
program mandelbrot
  implicit none
  integer, parameter :: side = 500
  integer :: view, row, column, turn
  integer(8) :: total
  complex(8) :: c, z

  do view = 1, 12
    total = 0
    !$omp parallel do private(column, turn, c, z) reduction(+:total) schedule(dynamic)
    do row = 1, side
      do column = 1, side
        c = (-0.745d0, 0.113d0) + cmplx(column - side / 2, row - side / 2, 8) / (side * 2d0**view)
        z = 0
        do turn = 1, 600
          z = z * z + c
          if (real(z)**2 + aimag(z)**2 > 4) exit
        end do
        total = total + turn
      end do
    end do
    print *, view, total
  end do
end program

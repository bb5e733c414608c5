% The Lorenz system, in which any error grows.
slope = @(x, t) [10 * (x(2) - x(1)); x(1) * (28 - x(3)) - x(2); x(1) * x(2) - 8 / 3 * x(3)];
state = [1; 1; 1];
for leg = 1:25
  state = lsode(slope, state, [0 40])(end, :)';
  printf("%.17g %.17g %.17g\n", state);
end

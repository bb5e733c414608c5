# Counts the ways to place eleven queens, with a thread for each first column.
SIZE = 11

def ways(placed)
  return 1 if placed.size == SIZE

  (0...SIZE).sum do |column|
    attacked = placed.each_index.any? do |row|
      placed[row] == column || (placed[row] - column).abs == placed.size - row
    end
    attacked ? 0 : ways(placed + [column])
  end
end

p (0...SIZE).map { |column| Thread.new { ways([column]) } }.map(&:value)

import java.math.BigInteger;
import java.util.stream.IntStream;

/** Digit sums of factorials, on several threads and with much garbage. */
public class Factorials {
    static int digitSum(int n) {
        BigInteger product = BigInteger.ONE;
        for (int i = 2; i <= n; i++)
            product = product.multiply(BigInteger.valueOf(i));
        return product.toString().chars().map(digit -> digit - '0').sum();
    }

    public static void main(String[] arguments) {
        IntStream.range(8000, 8120).parallel().map(Factorials::digitSum)
            .forEachOrdered(System.out::println);
    }
}

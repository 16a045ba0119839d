import org.HdrHistogram.EncodableHistogram;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramLogReader;

/** Prints a log's count, start and main percentiles on one line, and then its table of percentiles. */
public class ReadLog {
    public static void main(String[] arguments) throws Exception {
        HistogramLogReader reader = new HistogramLogReader(arguments[0]);
        Histogram total = new Histogram(3);
        for (EncodableHistogram next; (next = reader.nextIntervalHistogram()) != null; ) {
            total.add((Histogram) next);
        }
        System.out.print(total.getTotalCount() + " " + reader.getStartTimeSec());
        for (double percent : new double[] {50, 90, 95, 99, 99.9, 100}) {
            System.out.print(" " + total.getValueAtPercentile(percent) / 1e6);
        }
        System.out.println();
        total.outputPercentileDistribution(System.out, 1e6);
    }
}

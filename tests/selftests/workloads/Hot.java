// SPDX-License-Identifier: GPL-2.0

/** Spends a thread's time in one method, for as many milliseconds as its argument says. */
public final class Hot {
    private static volatile long sink;

    private Hot() {
    }

    private static long plantedHotMethod(long seed) {
        long sum = seed;

        for (int i = 0; i < 200000; i++) {
            sum = (sum * 31 + i) % 1000003;
        }
        return sum;
    }

    private static void plantedCaller(long ms) {
        long end = System.currentTimeMillis() + ms;

        while (System.currentTimeMillis() < end) {
            sink = plantedHotMethod(sink);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread thread = new Thread("hot-java") {
            @Override
            public void run() {
                plantedCaller(Long.parseLong(args[0]));
            }
        };

        thread.start();
        thread.join();
    }
}

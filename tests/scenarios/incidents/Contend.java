// SPDX-License-Identifier: GPL-2.0
import java.util.concurrent.atomic.AtomicLong;

/** Contend NAME THREADS shared|own|paced: print operations and nanoseconds waited so far. */
public final class Contend extends Thread {
	private static final long HOLD_MS = 3, LIGHT_GAP_MS = 15;
	private static final AtomicLong operations = new AtomicLong(), waitedNs = new AtomicLong();

	private final Object monitor;
	private final long restMs;

	private Contend(String name, Object monitor, long restMs) {
		super(name);
		this.monitor = monitor;
		this.restMs = restMs;
	}

	@Override
	public void run() {
		try {
			for (;; operations.incrementAndGet()) {
				sleep(restMs);
				long start = System.nanoTime();
				synchronized (monitor) {
					waitedNs.addAndGet(System.nanoTime() - start);
					sleep(HOLD_MS);
				}
			}
		} catch (InterruptedException e) {
			throw new IllegalStateException(e);
		}
	}

	public static void main(String[] args) throws InterruptedException {
		int count = Integer.parseInt(args[1]);
		long restMs = args[2].equals("paced") ? count * LIGHT_GAP_MS : 1;
		Object shared = new Object();

		for (int i = 0; i < count; i++) {
			Object monitor = args[2].equals("shared") ? shared : new Object();

			new Contend(args[0] + "-" + i, monitor, restMs).start();
			sleep(LIGHT_GAP_MS);
		}
		for (;;) {
			sleep(100);
			System.out.println(operations + " " + waitedNs);
		}
	}
}

// SPDX-License-Identifier: GPL-2.0
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URLConnection;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.ObjIntConsumer;

/**
 * Front PORT CACHE API blocking|httpclient: a service on a pool of threads. It calls its back ends
 * with URLConnection, and a second pool for a fan-out; or else with HttpClient.
 */
public final class Front {
	private static final int THREADS = 32;
	private static final int SESSIONS = 400_000;

	private final URI cache;
	private final URI api;
	private final HttpClient client;
	private final ExecutorService callers = Executors.newFixedThreadPool(THREADS);
	private final Object ledger = new Object();
	private final Semaphore permit = new Semaphore(1);
	private final long[][] sessions = new long[SESSIONS][];
	private final HttpServer server;

	private Front(String[] args) throws IOException {
		server = HttpServer.create(new InetSocketAddress(Integer.parseInt(args[0])), 511);
		cache = URI.create("http://" + args[1] + "/none");
		api = URI.create("http://" + args[2] + "/cached");
		client = args[3].equals("httpclient")
			? HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build() : null;
	}

	private CompletableFuture<?> callAsync(URI uri, String id) {
		if (client == null) {
			return CompletableFuture.runAsync(() -> call(uri, id), callers);
		}
		HttpRequest request = HttpRequest.newBuilder(uri).header("X-Request-Id", id).build();
		return client.sendAsync(request, HttpResponse.BodyHandlers.ofString());
	}

	private void call(URI uri, String id) {
		if (client != null) {
			callAsync(uri, id).join();
			return;
		}
		try {
			URLConnection connection = uri.toURL().openConnection();
			connection.setRequestProperty("X-Request-Id", id);
			try (InputStream body = connection.getInputStream()) {
				body.readAllBytes();
			}
		} catch (IOException e) {
			throw new UncheckedIOException(e);
		}
	}

	/** The handler gets the request's id, and the number in its query. */
	private void handle(String path, ObjIntConsumer<String> handler) {
		server.createContext(path, (HttpExchange exchange) -> {
			String id = exchange.getRequestHeaders().getFirst("X-Request-Id");
			String query = exchange.getRequestURI().getQuery();
			byte[] body = "ok\n".getBytes(StandardCharsets.UTF_8);
			long began = System.nanoTime();

			handler.accept(id, query == null ? 0 : Integer.parseInt(query.replace("n=", "")));
			System.out.println("id=" + id + " took_ns=" + (System.nanoTime() - began));
			exchange.sendResponseHeaders(200, body.length);
			exchange.getResponseBody().write(body);
			exchange.close();
		});
	}

	private static void logWait(long began) {
		System.out.println("waited_ns=" + (System.nanoTime() - began));
	}

	/** What is renewed outlives a young collection, so the collector has to copy it. */
	private void renewSessions(int count) {
		for (int i = 0; i < count; i++) {
			sessions[ThreadLocalRandom.current().nextInt(SESSIONS)] = new long[8];
		}
	}

	private void start() {
		handle("/none", (id, n) -> { });
		handle("/one", (id, n) -> call(api, id + ".1"));
		handle("/row", (id, n) -> {
			call(cache, id + ".1");
			call(api, id + ".2");
			call(cache, id + ".3");
		});
		handle("/fan", (id, n) -> CompletableFuture.allOf(callAsync(cache, id + ".1"),
			callAsync(api, id + ".2"), callAsync(api, id + ".3")).join());
		handle("/locked", (id, n) -> {
			long began = System.nanoTime();
			synchronized (ledger) {
				logWait(began);
				call(api, id + ".1");
			}
		});
		handle("/narrow", (id, n) -> {
			long began = System.nanoTime();
			permit.acquireUninterruptibly();
			try {
				logWait(began);
				call(api, id + ".1");
			} finally {
				permit.release();
			}
		});
		handle("/renew", (id, n) -> renewSessions(n));
		server.setExecutor(Executors.newFixedThreadPool(THREADS));
		server.start();
	}

	public static void main(String[] args) throws IOException {
		new Front(args).start();
	}
}

# SPDX-License-Identifier: GPL-2.0
# frozen_string_literal: true

# A service on WEBrick, with a thread for each connection. Its argument is its port.
require 'webrick'

def cpu_ms
  Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :float_millisecond)
end

no_delay = ->(socket) { socket.setsockopt(Socket::IPPROTO_TCP, Socket::TCP_NODELAY, 1) }
server = WEBrick::HTTPServer.new(Port: ARGV[0].to_i, BindAddress: '127.0.0.1', AccessLog: [],
                                 Logger: WEBrick::Log.new(File::NULL), AcceptCallback: no_delay)
server.mount_proc('/compute') do |request, response|
  done = cpu_ms + request.query['n'].to_i
  500.times.sum { |i| i * i } while cpu_ms < done
  response.body = "ok\n"
end
server.start

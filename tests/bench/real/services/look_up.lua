#!lua name=shop
-- SPDX-License-Identifier: GPL-2.0
-- A look-up in redis that logs its call as the other back ends do. services.sh fills in the capitals.
redis.register_function('look_up', function(keys, args)
	local now = redis.call('TIME')
	local ns = (now[1] * 1e6 + now[2] - CLOCK_OFFSET_US) * 1000

	redis.log(redis.LOG_NOTICE,
		string.format('id=%s tid=PID from_ns=%.0f until_ns=%.0f', args[1], ns, ns))
	return redis.call('GET', args[1])
end)

<?php

// SPDX-License-Identifier: GPL-2.0
// A page that asks memcached for each of its n items in turn.
$cache = pfsockopen("127.0.0.1", 11211);
$items = (int) $_GET["n"];
for ($item = 0; $item < $items; $item++) {
    fwrite($cache, "get item$item\r\n");
    fgets($cache);
}
file_put_contents("php://stdout", "queries=$items\n");
header("Content-Length: 3");
echo "ok\n";

executable('workload', 'workload.c', dependencies: xcb)
executable('read-pcap', 'read-pcap.c', dependencies: dependency('libpcap'))

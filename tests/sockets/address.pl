# $ADDRESS is a path, an abstract name after an "@", a port on loopback, or "any-port".
use Socket;

my $local = $ENV{ADDRESS} =~ m{^[/@]};

sub new_socket {
	my $type = $ENV{ADDRESS} eq '@datagrams' ? SOCK_DGRAM : SOCK_STREAM;

	socket(my $socket, $local ? AF_UNIX : AF_INET, $type, 0) or die "socket: $!";
	return $socket;
}

# The argument is the port for "any-port".
sub address {
	return pack_sockaddr_un($ENV{ADDRESS} =~ s/^@/\0/r) if $local;
	return pack_sockaddr_in($ENV{ADDRESS} eq 'any-port' ? $_[0] : $ENV{ADDRESS}, INADDR_LOOPBACK);
}

1;

# Regular expressions, hashes, sorting and serialising in Perl: words.pl SECONDS
use strict;
use warnings;
use Data::Dumper;
use Storable qw(dclone);

my $deadline = time + shift;
my $source = do { local (@ARGV, $/) = $INC{'Data/Dumper.pm'}; <> };
while (time < $deadline) {
    my %places;
    my $number = 0;
    for my $line (split /\n/, $source) {
        $number++;
        push @{ $places{ lc $1 } }, $number while $line =~ /([A-Za-z_]\w+)/g;
    }
    my @ranked = sort { @{ $places{$b} } <=> @{ $places{$a} } or $a cmp $b } keys %places;
    my $copy = eval 'my ' . Dumper(dclone(\%places)) or die $@;
    (my $text = $source) =~ s/(\w+)/sprintf '%s:%d', ucfirst $1, scalar @ranked/ge;
}
